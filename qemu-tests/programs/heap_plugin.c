/* Built twice, with NAME as first_plugin and as second_plugin. */
#include <stdlib.h>

#ifndef NAME
#define NAME first_plugin
#endif

static void *volatile block;

void *NAME(void)
{
	return block = malloc(500000);
}
