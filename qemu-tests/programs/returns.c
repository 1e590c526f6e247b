/* usage: returns CASE. Ways to leave a function, and programs that a changed return address breaks. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define CALLED __attribute__((noinline, used))
#else
#define CALLED __attribute__((noipa))
#endif

#define STACK_SIZE 65536

static volatile int sink;

static ucontext_t scheduler, tasks[2];
static int running, turns[2];

CALLED void yield(void)
{
	swapcontext(&tasks[running], &scheduler);
	sink++;
}

static void first_task(void)
{
	for (;; turns[0]++)
		yield();
}

static void second_task(void)
{
	for (;; turns[1]++)
		yield();
}

static void coroutines(void)
{
	static char stacks[2][STACK_SIZE];
	for (int i = 0; i < 2; i++) {
		getcontext(&tasks[i]);
		tasks[i].uc_stack = (stack_t){ .ss_sp = stacks[1 - i], .ss_size = STACK_SIZE };
		makecontext(&tasks[i], i ? second_task : first_task, 0);
	}
	for (int i = 0; i < 102; i++) {
		running = i % 2;
		swapcontext(&scheduler, &tasks[running]);
	}
	printf("turns %d and %d\n", turns[0], turns[1]);
}

static volatile int is_parked;

CALLED int park(void)
{
	is_parked = 1;
	pause();
	return sink++;
}

static void clean_up(void *message)
{
	puts(message);
}

static void *parked_thread(void *unused)
{
	pthread_cleanup_push(clean_up, "cleaned up");
	park();
	pthread_cleanup_pop(0);
	return unused;
}

static void cancellation(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, parked_thread, NULL);
	while (!is_parked)
		usleep(1000);
	pthread_cancel(thread);
	pthread_join(thread, NULL);
}

CALLED int in_handler(void)
{
	return sink++;
}

CALLED int interrupted(void)
{
	raise(SIGUSR1);
	return sink++;
}

static void handler(int number)
{
	sink += number + in_handler();
}

static void signal_stack(void)
{
	char higher[STACK_SIZE];
	sigaltstack(&(stack_t){ .ss_sp = higher, .ss_size = sizeof(higher) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, NULL);
	for (int i = 0; i < 10; i++)
		interrupted();
	puts("survived");
}

CALLED void *own_caller(void)
{
	return __builtin_return_address(0);
}

static void return_address(void)
{
	extern char etext[];
	printf("called from %s\n", (char *)own_caller() < etext ? "the program" : "elsewhere");
}

// NOLINTNEXTLINE(misc-no-recursion)
CALLED int descend(int depth)
{
	if (depth)
		sink += descend(depth - 1);
	return depth;
}

static jmp_buf escape;

CALLED static int callee(int value)
{
	sink++;
	if (value < 0)
		longjmp(escape, 1);
	return value * 2;
}

CALLED int jumper(int value)
{
	if (value == 1)
		return -1;
	return callee(value + 100);
}

CALLED __attribute__((cold)) void complain(void)
{
	sink++;
}

CALLED int chooser(int value)
{
	switch (value) {
	case 0:
		sink = 1;
		return 0;
	case 1:
		sink = 5;
		return 11;
	case 2:
		complain();
		return 22;
	case 3:
		sink ^= 3;
		return 33;
	case 4:
		sink--;
		return 44;
	case 5:
		sink *= 3;
		return 55;
	default:
		return callee(value);
	}
}

CALLED int ping(int count);

// NOLINTNEXTLINE(misc-no-recursion)
CALLED static int pong(int count)
{
	return count ? ping(count - 1) : sink;
}

// NOLINTNEXTLINE(misc-no-recursion)
int ping(int count)
{
	sink = count;
	return pong(count);
}

static volatile int laps;

CALLED void looper(volatile int *left)
{
	do
		sink = *left;
	while (--*left);
}

static void shapes(void)
{
	descend(199);
	ping(2);
	for (int i = 0; i < 7; i++) {
		sink += jumper(i);
		sink += callee(1000);
		sink += chooser(i);
		laps = 5;
		looper(&laps);
	}
	/* The callee's next return has the same stack pointer as the call that was left. */
	if (!setjmp(escape))
		sink += jumper(-200);
	sink += callee(1000);
	puts("done");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { { "coroutines", coroutines },
		      { "cancellation", cancellation },
		      { "signal-stack", signal_stack },
		      { "return-address", return_address },
		      { "shapes", shapes } };
	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++)
		if (!strcmp(argv[1], cases[i].name))
			cases[i].run();
	return 0;
}
