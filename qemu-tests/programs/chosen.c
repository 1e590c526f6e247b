/* Two ifuncs that choose the same code, and that the program does not export. */
#include <unistd.h>

volatile int total;

static void add_plainly(int value)
{
	total += value;
}

__attribute__((used)) static void (*choose_left(void))(int)
{
	total = 1;
	return add_plainly;
}

__attribute__((used)) static void (*choose_right(void))(int)
{
	total = 2;
	return add_plainly;
}

void add_left(int value) __attribute__((ifunc("choose_left")));
void add_right(int value) __attribute__((ifunc("choose_right")));

int main(void)
{
	for (;;) {
		add_left(1);
		add_right(2);
		usleep(20000);
	}
}
