/* A fixed amount of work in eight stages. `checksum` has a tenth of the time, times argv[1] percent. */
#include <stdlib.h>

static volatile unsigned sink;

#define STAGE(name)                                                                                          \
	static __attribute__((noinline)) void name(long steps)                                               \
	{                                                                                                    \
		unsigned value = sink;                                                                       \
		while (steps--)                                                                              \
			value = (value ^ value >> 7) * 2654435761U + __LINE__;                               \
		sink = value;                                                                                \
	}

STAGE(receive)
STAGE(decode)
STAGE(checksum)
STAGE(filter)
STAGE(merge)
STAGE(encode)
STAGE(store)
STAGE(reply)

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	long percent = strtol(argv[1], NULL, 10);
	for (int round = 0; round < 700; round++) {
		receive(50000);
		decode(250000);
		checksum(1000 * percent);
		filter(200000);
		merge(150000);
		encode(150000);
		store(70000);
		reply(30000);
	}
	return 0;
}
