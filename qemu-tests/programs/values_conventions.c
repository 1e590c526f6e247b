/* Functions that do not follow their architecture's usual calling convention. */
#include <stdarg.h>

#if defined(__x86_64__)
#define UNUSUAL __attribute__((noinline, ms_abi))
#elif defined(__arm__)
#define UNUSUAL __attribute__((noinline, pcs("aapcs")))
#elif defined(__i386__)
#define UNUSUAL __attribute__((noinline, fastcall))
#else
#define UNUSUAL __attribute__((noinline))
#endif

struct range {
	long long low, high;
};

volatile long long total;

UNUSUAL void six(int a, int b, int c, int d, int e, int f)
{
	total = a + b + c + d + e + f;
}

UNUSUAL void after_float(double x, int g)
{
	(void)x;
	total = g;
}

UNUSUAL struct range widen(struct range r)
{
	return (struct range){ r.low - 1, r.high + 1 };
}

__attribute__((noinline)) void variadic(double x, int h, ...)
{
	va_list rest;
	va_start(rest, h);
	total = h;
	total += (int)x + va_arg(rest, int);
	va_end(rest);
}

static void (*volatile look_at)(const struct range *);

static void glance(const struct range *r)
{
	total = r->low;
}

/* Its argument needs a slot, which optimized code fills only after some other work. */
__attribute__((noinline)) void stored_late(struct range r)
{
	total = 1;
	total = 2;
	look_at(&r);
	total = 3;
}

/* No caller needs its result, so the compiler may leave that out. */
static __attribute__((noinline)) int unheard(int i)
{
	total = i;
	return 1000 * i;
}

int main(int one, char **arguments)
{
	(void)arguments;
	six(one, 2 * one, 3 * one, 4 * one, 5 * one, 6 * one);
	after_float(0.5 * one, 7 * one);
	total = widen((struct range){ 10 * one, 20 * one }).high;
	variadic(0.5 * one, 8 * one, 0);
	unheard(9 * one);
	look_at = glance;
	stored_late((struct range){ 30 * one, 40 * one });
	return 0;
}
