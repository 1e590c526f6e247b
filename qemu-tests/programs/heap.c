/* Uses the heap in ways whose totals are known. The first argument names the way. */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SITE __attribute__((noinline)) static void
#define REPEAT(count) for (int i = 0; i < (count); i++)
#define PAGE 65536 /* A multiple of every board's. */

static void *volatile last, *blocks[1000];

static void *keep(void *block)
{
	assert(block && block != MAP_FAILED);
	return last = block;
}

static char *map(size_t size)
{
	return keep(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

__attribute__((constructor)) SITE before_main(void)
{
	keep(malloc(70001));
}

SITE keep_small(void)
{
	REPEAT(1500)
	keep(malloc(400));
}

SITE keep_zeroed(void)
{
	REPEAT(300)
	keep(calloc(10, 150));
}

SITE keep_aligned(void)
{
	void *block;
	REPEAT(100)
	{
		keep(aligned_alloc(64, 1280));
		keep(memalign(128, 1000));
		assert(!posix_memalign(&block, 256, 720));
	}
	last = block;
}

SITE grow_one(void)
{
	void *block = NULL;
	REPEAT(100)
	block = keep(realloc(block, 1000 * (size_t)(i + 1)));
	volatile size_t too_much = SIZE_MAX / 2 - 4096;
	assert(!realloc(block, too_much) && errno == ENOMEM);
}

SITE hold_for_a_while(void)
{
	REPEAT(1000)
	blocks[i] = keep(malloc(3000));
	REPEAT(1000)
	free(blocks[i]);
}

SITE churn(int count)
{
	errno = EDOM;
	REPEAT(count)
	free(keep(malloc(700)));
	assert(errno == EDOM);
}

SITE map_pages(void)
{
	munmap(map(8 * PAGE) + 2 * PAGE, 2 * PAGE);
	keep(mremap(map(PAGE), PAGE, 3 * PAGE, MREMAP_MAYMOVE));
	keep(mmap(NULL, 100 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void *in_thread(void *given)
{
	prctl(PR_SET_NAME, "worker");
	REPEAT(100)
	keep(malloc(1100));
	free(given);
	return NULL;
}

SITE give_to_threads(void)
{
	pthread_t threads[4];
	REPEAT(4)
	assert(!pthread_create(&threads[i], NULL, in_thread, keep(malloc(50000))));
	REPEAT(4)
	pthread_join(threads[i], NULL);
}

static void known(void)
{
	give_to_threads();
	keep_small();
	keep_zeroed();
	keep_aligned();
	grow_one();
	map_pages();
	hold_for_a_while();
	churn(1500);
	last = NULL;
}

static void in_handler(int number)
{
	keep(malloc(100000 + (size_t)number));
	last = NULL;
}

SITE in_child(void)
{
	keep(malloc(200000));
}

SITE before_exec(void)
{
	keep(malloc(300000));
}

SITE use_plugin(const char *path, const char *function)
{
	void *plugin = keep(dlopen(path, RTLD_NOW));
	keep(((void *(*)(void))dlsym(plugin, function))());
	dlclose(plugin);
}

/* The plugins are loaded in turn, and so at one address. */
static void tangled(char **argv)
{
	static char signal_stack[PAGE];
	void *inherited = keep(malloc(400000));
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	sigaction(SIGHUP, &(struct sigaction){ .sa_handler = in_handler }, NULL);
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = in_handler, .sa_flags = SA_ONSTACK }, NULL);
	raise(SIGHUP);
	raise(SIGINT);
	use_plugin(argv[2], "first_plugin");
	use_plugin(argv[3], "second_plugin");
	REPEAT(3)
	{
		if (i == 2 ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) {
			wait(NULL);
			continue;
		}
		free(inherited);
		if (i != 1) {
			in_child();
			_exit(0);
		}
		before_exec();
		execl(argv[0], argv[0], "nothing", NULL);
	}
	printf("%d\n", dup(0));
}

/* With many processes to look at, a child may exec and end between two steps of the recorder. */
static void exec_in_a_crowd(char **argv)
{
	int ends[2];
	assert(!pipe(ends));
	REPEAT(100)
	{
		if (!fork())
			_exit(close(ends[1]) || read(ends[0], ends, 1));
	}
	REPEAT(40)
	{
		if (!fork()) {
			before_exec();
			execl(argv[0], argv[0], "nothing", NULL);
		}
		wait(NULL);
	}
	close(ends[1]);
	while (wait(NULL) > 0)
		;
}

static void exec_without_library(void)
{
	before_exec();
	execle("/bin/sh", "sh", "-c", "sleep 2", NULL, (char *[]){ NULL });
}

SITE leak(void)
{
	keep(malloc(20000));
}

SITE fill_cache(void)
{
	keep(malloc(210000));
}

SITE replace_oldest(int round)
{
	free(blocks[round % 10]);
	blocks[round % 10] = keep(malloc(50000));
}

/* 50 rounds a second, until a signal, or for so many rounds. */
static void serve(int rounds)
{
	puts("ready");
	fflush(stdout);
	for (int round = 0; round != rounds; round++) {
		leak();
		if (round < 15)
			fill_cache();
		replace_oldest(round);
		churn(20);
		nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL);
	}
}

/* Once it is continued, it fills the ring and then frees all. */
SITE flood(void)
{
	static void *volatile many[60000];
	REPEAT(60000)
	many[i] = keep(malloc(40));
	raise(SIGSTOP);
	churn(300000);
	REPEAT(60000)
	free(many[i]);
	puts("done");
}

SITE eat(void *(*take)(size_t), int count)
{
	REPEAT(count)
	{
		memset(keep(take(1 << 20)), 1, 1 << 20);
		nanosleep(&(struct timespec){ .tv_nsec = 10000000 }, NULL);
	}
}

static void *map_unseen(size_t size)
{
#ifdef SYS_mmap2
#define MAP_CALL SYS_mmap2
#else
#define MAP_CALL SYS_mmap
#endif
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	return (void *)syscall(MAP_CALL, 0L, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1L,
	                       0L);
}

/* A filter that kills for any call but a few. */
SITE confine(void)
{
	static const long allowed[] = { SYS_write, SYS_brk, SYS_exit_group,
		                        SYS_futex, 265,     403 /* i386's clocks */ };
	struct sock_filter rules[16] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0) }, *rule = rules + 1;
	REPEAT(6)
	{
		*rule++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, (unsigned)allowed[i], 0, 1);
		*rule++ = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
	}
	*rule++ = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_KILL);
	prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
	assert(!prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER,
	              &(struct sock_fprog){ (unsigned short)(rule - rules), rules }));
	churn(500);
	assert(write(1, "alive\n", 6) == 6);
}

/* Runs a program under a filter that kills for a memory file. Its groups come before that in `status`. */
SITE sandbox(char **command)
{
	gid_t groups[1000];
	REPEAT(1000)
	{
		groups[i] = 1000000000U + (gid_t)i;
	}
	assert(!setgroups(1000, groups));
	struct sock_filter rules[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		                       BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_memfd_create, 0, 1),
		                       BPF_STMT(BPF_RET, SECCOMP_RET_KILL),
		                       BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) };
	assert(!prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules }));
	execv(command[0], command);
}

int main(int argc, char **argv)
{
	int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : -1;
	char secret[64];
	strcpy(secret, getenv("SECRET") ?: "");
	last = secret;
	if (!strcmp(argv[1], "known"))
		known();
	else if (!strcmp(argv[1], "tangled"))
		tangled(argv);
	else if (!strcmp(argv[1], "exec-in-a-crowd"))
		exec_in_a_crowd(argv);
	else if (!strcmp(argv[1], "exec-without-library"))
		exec_without_library();
	else if (!strcmp(argv[1], "serve"))
		serve(count);
	else if (!strcmp(argv[1], "flood"))
		flood();
	else if (!strcmp(argv[1], "churn"))
		churn(count);
	else if (!strcmp(argv[1], "eat"))
		eat(malloc, count);
	else if (!strcmp(argv[1], "eat-unseen"))
		eat(map_unseen, count);
	else if (!strcmp(argv[1], "confine"))
		confine();
	else if (!strcmp(argv[1], "sandbox"))
		sandbox(argv + 2);
	last = NULL;
	return 0;
}
