/* The library of moved_code.c. It uses no data, so that its code alone can be mapped. */
void plugin_work(volatile unsigned *count);

__attribute__((noinline)) static void plugin_leaf(volatile unsigned *count)
{
	while (--*count)
		;
}

void plugin_work(volatile unsigned *count)
{
	plugin_leaf(count);
	*count = 1;
}
