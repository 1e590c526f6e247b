/* Its first instruction differs with -DRATE. */
#include <stdio.h>

#ifndef RATE
#define RATE 1
#endif

__attribute__((noinline, used)) int rate(void)
{
	__asm__ volatile("");
	return RATE;
}

int main(void)
{
	int (*volatile opaque)(void) = rate;
	printf("built with %d, got %d\n", RATE, opaque());
	return 0;
}
