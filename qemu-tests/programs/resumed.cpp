// A coroutine that is called once, and resumed until it has counted down.
#include <coroutine>

volatile int current;

struct Countdown {
	struct promise_type {
		Countdown get_return_object()
		{
			return { Handle::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		std::suspend_always yield_value(int)
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	using Handle = std::coroutine_handle<promise_type>;
	Handle handle;
};

__attribute__((noinline)) Countdown count_down(int from)
{
	while (from) {
		current = from;
		co_yield from--;
	}
}

// The compiler may inline the resuming of this one.
static Countdown count_inline(int from)
{
	while (from) {
		current = from;
		co_yield from--;
	}
}

static inline __attribute__((always_inline)) void finish(Countdown countdown)
{
	while (!countdown.handle.done())
		countdown.handle.resume();
	countdown.handle.destroy();
}

int main(int one, char **)
{
	finish(count_down(5 * one));
	finish(count_inline(5 * one));
}
