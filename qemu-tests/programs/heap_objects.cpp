// Every form of new and delete, and an exception through them.
#include <cstdint>
#include <cstdio>
#include <new>
#include <vector>

struct alignas(256) Wide {
	char bytes[1024];
};

static void *volatile last;

template <typename T> static T *keep(T *object)
{
	last = object;
	return object;
}

extern "C" __attribute__((noinline)) void keep_objects()
{
	keep(new long long[100]);
	keep(new (std::nothrow) char[300]);
	keep(new Wide);
	keep(new Wide[2]);
}

extern "C" __attribute__((noinline)) void free_objects()
{
	delete keep(new long long);
	delete[] keep(new (std::nothrow) char[300]);
	delete keep(new Wide);
	delete[] keep(new Wide[2]);
	last = nullptr;
}

int main()
{
	keep_objects();
	free_objects();
	volatile std::size_t too_much = PTRDIFF_MAX - 4096;
	try {
		keep(new char[too_much]);
	} catch (const std::bad_alloc &) {
		std::puts("caught");
	}
}
