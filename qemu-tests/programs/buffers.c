/* Functions to probe with no debug information, and texts and buffers to give them. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

struct node {
	int id, level;
	const struct node *next;
	char tag[4];
};

struct slice {
	const char *data;
	int size;
};

volatile long total;

KEPT void ten(int a, long b, const char *c, int d, int e, int f, int g, int h, int i, int j)
{
	total = a + b + *c + d + e + f + g + h + i + j;
}

KEPT void follow(const struct node *node, const struct slice *slice)
{
	total = node && slice;
}

KEPT void send_bytes(int id, const void *bytes, int size)
{
	total = id + size + !bytes;
}

KEPT void greet(int id, const char *name)
{
	total = id + !name;
}

/* On x86_32, its arguments come in registers. */
static __attribute__((noinline)) void hidden(int a, int b)
{
	total = a;
	total = b;
}

int main(int one, char **arguments)
{
	(void)arguments;
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *start = mmap(0, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *edge = start + 2 * page;
	mprotect(edge, page, PROT_NONE);
	memset(start, 'x', 2 * page);
	memcpy(edge - 3, "et", 3);

	ten(-1, 2, "three", 4, 5, 6, 7, 8, 9, -10);
	struct node last = { 9, -2, 0, "end" }, first = { 7, 1, &last, { 'f', 'u', 'l', 'l' } };
	follow(&first, &(struct slice){ "north/gate", 5 });
	follow(&last, &(struct slice){ "north", 4 });

	send_bytes(0, "\1\0\2\377 and more", 4);
	send_bytes(1, 0, 0);
	send_bytes(2, 0, 4);
	send_bytes(3, "bad", -1);
	send_bytes(4, edge - 8, 12);
	send_bytes(5, start, 5000);

	const char *names[] = { "eth0", "eth", "eth01", "", 0, edge - 3, start, edge };
	for (int i = 0; i < 8; i++)
		greet(i, names[i]);
	hidden(one, 2 * one);
	hidden(3 * one, 4 * one);
	return 0;
}
