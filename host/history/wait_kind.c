#include "host/history/wait_kind.h"

#include <string.h>

/* Words that a name may contain; with ^ they start it, and with $ they end it. */
static const char *const for_an_event[] = { "pthread_cond_",     "pthread_join",
	                                    "pthread_clockjoin", "pthread_timedjoin",
	                                    "pthread_barrier_",  "^cnd_",
	                                    "^thrd_join",        NULL };
static const char *const for_a_lock[] = {
	"futex",    "mutex_lock",  "mutex_timedlock", "mutex_clocklock", "rwlock",  "rwsem",
	"lll_lock", "sem_wait",    "sem_timedwait",   "semtimedop",      "^semop$", "^flock$",
	"^lockf",   "locks_lock_", "lock_file_wait",  "^__down",         NULL
};
static const char *const for_time[] = {
	"nanosleep", "^sleep$", "^usleep$", "^msleep", "^usleep_range", NULL
};
static const char *const for_io[] = {
	"io_schedule", "^vfs_",     "^ksys_read",    "^ksys_write", "^do_iter_", "^filemap_", "^sock_",
	"_poll$",      "_ppoll",    "^poll$",        "^ppoll$",     "epoll_",    "_select$",  "^select$",
	"pselect",     "_recv",     "^recv",         "_sendmsg",    "_sendto",   "^send$",    "^sendto$",
	"^sendmsg$",   "_accept",   "^accept",       "_connect$",   "^connect$", "_ioctl",    "^ioctl$",
	"fsync",       "fdatasync", "^do_filp_open", "^read$",      "^write$",   "^pread",    "^pwrite",
	"^readv$",     "^writev$",  "^open$",        "^open64$",    "_read$",    "_write$",   "io_getevents",
	"io_uring",    "splice",    "sendfile",      "^mq_",        "_msgrcv",   "^msgrcv$",  NULL
};
static const char *const timers[] = { "^hrtimer_",      "^__hrtimer_run_queues",
	                              "^call_timer_fn", "^process_timeout",
	                              "run_timer",      NULL };
static const char *const system_libraries[] = { "^libc.so",   "^libc-",     "^ld-",    "^libpthread",
	                                        "^libm.so",   "^libm-",     "^librt",  "^libdl",
	                                        "^libuClibc", "^libstdc++", "^libc++", "^libgcc_s",
	                                        "^[vdso]",    NULL };

static bool has_word(const char *name, const char *word)
{
	bool at_start = *word == '^';
	word += at_start;
	size_t length = strcspn(word, "$"), size = strlen(name);
	bool at_end = word[length];
	if (length > size || (at_start && at_end && length != size))
		return false;
	if (at_start || at_end)
		return !memcmp(name + (at_start ? 0 : size - length), word, length);
	return strstr(name, word);
}

static bool has_any(const char *name, const char *const *words)
{
	while (*words && !has_word(name, *words))
		words++;
	return *words;
}

static const struct function *function_of(const struct shared_stack *stack)
{
	return stack->frame.location->function;
}

static bool is_system(const struct shared_stack *stack)
{
	return function_of(stack)->is_kernel || !strcmp(function_of(stack)->name, "_start") ||
	       has_any(short_file_name(function_of(stack)->file), system_libraries);
}

const struct shared_stack *user_frame(const struct shared_stack *stack)
{
	while (stack->caller && function_of(stack)->is_kernel)
		stack = stack->caller;
	return stack;
}

static const struct shared_stack *skip_system(const struct shared_stack *stack)
{
	while (stack->caller && is_system(stack))
		stack = stack->caller;
	return stack;
}

const struct shared_stack *next_own_frame(const struct shared_stack *stack)
{
	return skip_system(stack->caller);
}

const struct shared_stack *own_frame(const struct shared_stack *stack)
{
	const struct shared_stack *own = skip_system(stack);
	if (own->caller)
		return own;
	if (user_frame(stack)->caller)
		return user_frame(stack);
	while (stack->caller && stack->caller->caller && has_word(function_of(stack)->name, "schedule"))
		stack = stack->caller;
	return stack;
}

/*
 * Only the kernel's frames and the few that made the system call count: further out, a name is the program's
 * own, and may mean anything.
 */
static const struct shared_stack *end_of_call(const struct shared_stack *stack)
{
	const size_t most_frames = 8;
	stack = user_frame(stack);
	const char *file = stack->caller ? function_of(stack)->file : NULL;
	for (size_t i = 0;
	     i < most_frames && stack->caller && (function_of(stack)->file == file || is_system(stack)); i++)
		stack = stack->caller;
	return stack;
}

static bool is_in(const struct shared_stack *stack, const struct shared_stack *end, const char *const *words)
{
	while (stack != end && !has_any(function_of(stack)->name, words))
		stack = stack->caller;
	return stack != end;
}

static enum span_state find_wait_kind(const struct shared_stack *stack)
{
	const struct shared_stack *user = user_frame(stack), *end = end_of_call(stack);
	/* To the kernel, a condition variable is a lock like any other. */
	if (is_in(user, end, for_an_event))
		return SPAN_OTHER;
	if (stack != user && strcmp(function_of(stack)->name, "[kernel]") != 0)
		end = user;
	for (; stack != end; stack = stack->caller) {
		const char *name = function_of(stack)->name;
		if (has_any(name, for_a_lock))
			return SPAN_LOCK;
		if (has_any(name, for_time))
			return SPAN_SLEEP;
		if (has_any(name, for_io))
			return SPAN_IO;
	}
	return SPAN_OTHER;
}

enum span_state wait_kind(struct history *history, const struct shared_stack *stack)
{
	enum span_state *kind = map_get(&history->wait_kinds, key_of(stack), 0);
	if (!kind) {
		kind = map_get_or_new(&history->wait_kinds, key_of(stack), 0, sizeof(*kind));
		*kind = find_wait_kind(stack);
	}
	return *kind;
}

/* The frames of the interrupted code follow the interrupt's, so only the first few are looked at. */
static bool is_in_timer(const struct shared_stack *stack)
{
	const size_t most_frames = 12;
	const struct shared_stack *end = stack;
	for (size_t i = 0; i < most_frames && end->caller && function_of(end)->is_kernel; i++)
		end = end->caller;
	return is_in(stack, end, timers);
}

bool is_timer_waking(struct history *history, const struct shared_stack *stack)
{
	bool *is_timer = map_get(&history->timer_wakings, key_of(stack), 0);
	if (!is_timer) {
		is_timer = map_get_or_new(&history->timer_wakings, key_of(stack), 0, sizeof(*is_timer));
		*is_timer = is_in_timer(stack);
	}
	return *is_timer;
}

bool is_of_kernel_thread(const struct shared_stack *stack)
{
	static const char *const start[] = { "^kthread$", NULL };
	return is_in(stack, user_frame(stack), start);
}

bool is_idle_wait(enum span_state state, const struct shared_stack *stack)
{
	static const char *const for_a_disk[] = {
		"io_schedule", "fsync", "fdatasync", "^jbd2_log_wait", "^balance_dirty_pages", NULL
	};
	return span_state_is_blocked(state) && state != SPAN_LOCK &&
	       !is_in(stack, end_of_call(stack), for_a_disk);
}

const struct shared_stack *library_call(const struct shared_stack *stack)
{
	const struct shared_stack *own = own_frame(stack), *call = user_frame(stack);
	while (call != own && call->caller && call->caller != own)
		call = call->caller;
	return call != own && call->caller ? call : NULL;
}
