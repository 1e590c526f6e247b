/* usage: numbered STOP_FILE. Calls handle with 0, 1, 2... and prints a long line for each, until that file
 * exists. */
#include <stdio.h>
#include <unistd.h>

#define OWN_STATUS 7

__attribute__((noinline)) void handle(int id)
{
	printf("line %d %0900d\n", id, 0);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	int count = 0;
	while (argc == 2 && access(argv[1], F_OK) != 0) {
		handle(count++);
		for (volatile int spin = 0; spin < 20000; spin++)
			continue;
		usleep(30000);
	}
	printf("made %d calls\n", count);
	return OWN_STATUS;
}
