/*
 * Copies functions to anonymous memory, as a JIT compiler would make them, and has them call each other and
 * back: main, enter, outer, inner, work. Built with frame pointers or without, it is a runtime of either
 * kind.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "qemu-tests/programs/pace.h"

#define PATTERN(name) __attribute__((section(#name), used, noinline))

struct calls {
	void (*inner)(struct calls *), (*work)(struct calls *);
	volatile unsigned count;
};

extern const char outer_start[] __asm__("__start_outer_code"), outer_end[] __asm__("__stop_outer_code");
extern const char inner_start[] __asm__("__start_inner_code"), inner_end[] __asm__("__stop_inner_code");

PATTERN(outer_code) static void outer_pattern(struct calls *calls)
{
	for (int round = 0; round < 2; round++) {
		calls->inner(calls);
		for (calls->count = 20000; --calls->count;)
			;
	}
}

PATTERN(inner_code) static void inner_pattern(struct calls *calls)
{
	for (calls->count = 20000; --calls->count;)
		;
	calls->work(calls);
	calls->count = 1;
}

static void work(struct calls *calls)
{
	for (calls->count = 40000; --calls->count;)
		;
}

static char *generate(FILE *map, char *place, const char *name, const char *start, const char *end)
{
	memcpy(place, start, (size_t)(end - start));
	__builtin___clear_cache(place, place + (end - start));
	fprintf(map, "%lx %x %s\n", (unsigned long)place, (unsigned)(end - start), name);
	fflush(map);
	return place + ((uintptr_t)outer_pattern - (uintptr_t)outer_start); /* The Thumb bit. */
}

/* It has a frame pointer in any case, so that code with none has one to be misled by. */
__attribute__((noinline)) static void enter(void (*outer)(struct calls *), struct calls *calls)
{
	void *volatile frame = __builtin_frame_address(0);
	for (struct pace pace = { 0 }; frame && !has_run_for(&pace, 200);)
		outer(calls);
}

int main(int argc, char **argv)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(argc > 1 && !strcmp(argv[1], "nameless") ? "/dev/null" : path, "w");
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!map || code == MAP_FAILED)
		return 1;
	struct calls calls = { (void (*)(struct calls *))generate(map, code, "inner", inner_start, inner_end),
		               work, 0 };
	enter((void (*)(struct calls *))generate(map, code + 1024, "outer", outer_start, outer_end), &calls);
	unlink(path);
	return 0;
}
