/* Functions with identical code, which the compiler or the linker may merge. Only the second is called. */
#ifndef LINKAGE
#define LINKAGE
#endif

volatile int total;

LINKAGE __attribute__((noinline)) int add_apples(int apples)
{
	while (apples > 0)
		total += apples--;
	return total;
}

LINKAGE __attribute__((noinline)) int add_pears(int pears)
{
	while (pears > 0)
		total += pears--;
	return total;
}

__attribute__((noinline)) int add_plums(int plums)
{
	return total += 3 * plums;
}

/* Another name for one function is no merging. */
int add_damsons(int damsons) __attribute__((alias("add_plums")));

int main(int one, char **arguments)
{
	(void)arguments;
	if (one > 1)
		total = add_apples(one);
	total = add_pears(3 * one);
	return add_plums(one) < 0;
}
