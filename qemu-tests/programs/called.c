/* Calls a few functions a known number of times, from threads, children and a library that it loads. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "touch_stack.h"

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

#define CALLS 100

volatile long long sink;

#ifdef IS_OTHER_PROGRAM
#define MARK 1 /* It has the same functions at the same addresses, and is another build. */
#else
#define MARK 2
#endif

KEPT void step(int index, short negative, const char *name, long long wide)
{
	sink += index + negative + *name + wide + MARK;
}

/* In Thumb code each is 2 bytes, so one of two neighbours is not at a multiple of 4. */
#define EMPTY(name)                                                                                          \
	KEPT void name(void)                                                                                 \
	{                                                                                                    \
		__asm__ volatile("");                                                                        \
	}
EMPTY(empty_0)
EMPTY(empty_1)
EMPTY(empty_2)
EMPTY(empty_3)
EMPTY(empty_4)
EMPTY(empty_5)
EMPTY(empty_6)

KEPT void *make_calls(void *first)
{
	for (int i = (int)(long)first; i < (int)(long)first + CALLS; i++) {
		step(i, (short)-i, "text", (1LL << 40) + i);
		empty_0();
		empty_1();
		empty_1();
	}
	sink++;
	return NULL;
}

static void in_threads_and_child(void)
{
	pthread_t threads[2];
	for (long i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, make_calls, (void *)((i + 1) * CALLS));
	make_calls(0);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	if (!fork()) {
		touch_stack();
		make_calls((void *)(3L * CALLS));
		_exit(0);
	}
	wait(NULL);
}

static void await_file(const char *path)
{
	while (access(path, F_OK))
		usleep(20000);
}

static void *calls_after_file(void *path)
{
	await_file(path);
	return make_calls((void *)(4L * CALLS));
}

/* The sizes tell these calls from the C library's own. */
static void use_ifuncs(void)
{
	static char from[8000], to[8000];
	void *(*volatile copy)(void *, const void *, size_t) = memcpy;
	void *(*volatile find)(const void *, int, size_t) = memchr;
	size_t (*volatile measure)(const char *) = strlen;
	for (size_t i = 0; i < CALLS; i++) {
		copy(to, from, 7000 + i);
		find(from, 1, 7000 + i);
		measure("measured");
	}
}

static void use_library(const char *path, const char *go_path)
{
	void *library = dlopen(path, RTLD_NOW);
	await_file(go_path);
	int (*version)(void) = (int (*)(void))dlsym(library, "sqlite3_libversion_number");
	for (int i = 0; i < CALLS; i++)
		version();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (!strcmp(mode, "family")) {
		in_threads_and_child();
	} else if (!strcmp(mode, "await")) {
		pthread_t early;
		pthread_create(&early, NULL, calls_after_file, argv[2]);
		puts("ready");
		fflush(stdout);
		pthread_join(early, NULL);
		in_threads_and_child();
	} else if (!strcmp(mode, "exec")) {
		make_calls(0);
		execv(argv[2], argv + 2);
	} else if (!strcmp(mode, "load")) {
		await_file(argv[3]);
		use_library(argv[2], argv[4]);
	} else if (!strcmp(mode, "ifuncs")) {
		if (argc > 2)
			await_file(argv[2]);
		use_ifuncs();
	} else {
		make_calls(0);
	}
	puts("done");
	return 0;
}
