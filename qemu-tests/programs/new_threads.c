/* Starts threads that end at once, so that some are sampled before their first instruction. */
#include <pthread.h>

#include "qemu-tests/programs/pace.h"

static void *newborn(void *argument)
{
	return argument;
}

int main(void)
{
	for (struct pace pace = { 0 }; !has_run_for(&pace, 250);) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, newborn, NULL) || pthread_join(thread, NULL))
			return 1;
	}
	return 0;
}
