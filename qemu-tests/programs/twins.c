/* With -DSWAPPED, its two functions change places. Give both builds one build id, as BOLT does. */
#include <time.h>

static volatile unsigned long total;

#define DEFINE(name, operator)                                                                               \
	__attribute__((noinline)) void name(unsigned long count)                                             \
	{                                                                                                    \
		while (count--)                                                                              \
			total operator count;                                                                \
	}

#ifdef SWAPPED
DEFINE(unused, ^=)
DEFINE(working, +=)
#else
DEFINE(working, +=)
DEFINE(unused, ^=)
#endif

int main(void)
{
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 4;)
		working(2000000);
	return 0;
}
