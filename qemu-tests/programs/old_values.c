/* Values that an old kernel fetches differently. */
#include <stddef.h>

#if defined(__clang__)
#define CALLED __attribute__((noinline, used))
#else
#define CALLED __attribute__((noipa))
#endif

struct request {
	int length;
	const char *name;
};

int levels[3] = { 4, -5, 6 };

CALLED int handle(struct request *request, int id)
{
	return (request ? request->length : 0) + levels[id % 3];
}

int main(void)
{
	handle(&(struct request){ 7, "first" }, 0);
	handle(&(struct request){ 0, "second" }, 1);
	handle(NULL, 2);
	return 0;
}
