/* usage: forwarder_user [wait]. With -DHAZARD=FUNCTION it also refers to that function. */
#include <stdio.h>
#include <unistd.h>

int forward(int (*function)(int), int value);

#ifdef HAZARD
extern void HAZARD(void);
void (*volatile hazard)(void) = HAZARD;
#endif

static int twice(int value)
{
	for (volatile int spin = 0; spin < 10000000; spin++)
		continue;
	return 2 * value;
}

int main(int argc, char **argv)
{
	printf("%d\n", forward(twice, 21));
	fflush(stdout);
	return argc > 1 && argv[1] ? pause() : 0;
}
