/* Works on a stack that has no ordinary start: that of makecontext. */
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "qemu-tests/programs/pace.h"

static ucontext_t home, away;
static char stack[1 << 16];
static volatile unsigned sink;

__attribute__((noinline)) static void leaf(void)
{
	for (unsigned i = 0; i < 200000; i++)
		sink += i;
}

static void fiber(void)
{
	for (struct pace pace = { 0 }; !has_been_sampled(&pace);)
		leaf();
	sink++;
}

int main(void)
{
	memset(stack, 1, sizeof(stack));
	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	away.uc_link = &home;
	makecontext(&away, fiber, 0);
	swapcontext(&home, &away);
	return 0;
}
