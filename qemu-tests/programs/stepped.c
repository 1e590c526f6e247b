/* Many shapes of frame in few instructions, for ever: for single-stepping. */
#include <alloca.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))

static volatile unsigned sink;
/* Never set. If main could not return, clang for arm32 would not save its return address. */
static volatile int is_done;
static volatile size_t sizes[] = { 3, 17, 40, 100, 300 };

CALLED static unsigned leaf(unsigned value)
{
	return value * 3 + sink;
}

CALLED unsigned tail_caller(unsigned value)
{
	return leaf(value + 1);
}

CALLED unsigned recurse(unsigned depth)
{
	if (depth < 2) /* A path that needs no frame. */
		return sink;
	return recurse(depth - 1) ^ (recurse(depth - 2) + leaf(depth));
}

CALLED unsigned many_registers(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f,
                               unsigned g, unsigned h, unsigned i, unsigned j)
{
	unsigned first = leaf(a), second = leaf(b + first), third = tail_caller(c ^ second);
	return first * d + second * e + third * f + leaf(g) * h + i * j;
}

CALLED unsigned variadic(unsigned count, ...)
{
	va_list arguments;
	va_start(arguments, count);
	unsigned sum = 0;
	while (count--)
		sum += leaf(va_arg(arguments, unsigned));
	va_end(arguments);
	return sum;
}

CALLED unsigned growing_frame(size_t size)
{
	char *bytes = alloca(size + 1);
	memset(bytes, 'x', size);
	bytes[size] = '\0';
	return leaf((unsigned)strlen(bytes)) + 1;
}

CALLED unsigned aligned_frame(unsigned value)
{
	_Alignas(64) volatile unsigned slots[16];
	slots[value % 16] = leaf(value);
	return slots[value % 16];
}

CALLED unsigned large_frame(size_t size)
{
	char bytes[6000];
	memset(bytes, 1, size);
	memcpy(bytes + 5000, bytes, size);
	return leaf((unsigned)bytes[5000 + sink % size]) + 1;
}

CALLED unsigned choose(unsigned which)
{
	switch (which % 6) {
	case 0:
		return leaf(which) + 1;
	case 1:
		return tail_caller(which);
	case 2:
		return 7;
	case 3:
		return aligned_frame(which) + leaf(2);
	case 4:
		return (unsigned)((UINT64_C(1) << 40) /
		                  (which + sink % 2 + UINT64_C(1))); /* libgcc, on 32 bits. */
	default:
		return variadic(3, which, 2, 3) - 1;
	}
}

static int compare(const void *left, const void *right)
{
	return (int)(leaf(*(const unsigned *)left) % 64) - (int)(leaf(*(const unsigned *)right) % 64);
}

CALLED unsigned use_libc(unsigned round)
{
	unsigned values[] = { round, 9, 4, 7, 1 };
	qsort(values, 5, sizeof(*values), compare);
	char *text = malloc(32);
	snprintf(text, 32, "%u %s", values[0], round % 2 ? "odd" : "even");
	unsigned parsed = (unsigned)strtoul(text, NULL, 10);
	free(text);
	return parsed + (unsigned)getppid();
}

int main(void)
{
	unsigned (*volatile indirect)(unsigned) = choose;
	for (unsigned round = 0; !is_done; round++) {
		for (unsigned i = 0; i < 6; i++)
			sink += indirect(round + i);
		sink += recurse(3) + many_registers(round, 2, 3, 4, 5, 6, 7, 8, 9, sink);
		sink += growing_frame(sizes[round % 5]) + large_frame(sizes[(round + 3) % 5]);
		sink += use_libc(round);
	}
}
