#include "target/heap/thread.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "arch/heap.h"
#include "common/util.h"
#include "target/heap/ring.h"

#define SMALLEST_PAGE 4096
/* The kernel maps nothing this close below the first thread's stack, unless it is told to. */
#define LARGEST_STACK (64 * MIB)
#define KERNEL_SIGNAL_SET_SIZE 8

__thread struct heap_thread this_thread;

void thread_meet(const struct heap_link *link)
{
	struct heap_thread *thread = &this_thread;
	thread->session = link->session;
	thread->tid = link_may_make_calls(link) ? (uint32_t)system_call(SYS_gettid) : 0;
	uint32_t seed = (link->invitation.socket_number + thread->tid + (uint32_t)(word)thread) * 0x9e3779b1U;
	thread->random = (seed ^ seed >> 15) * 0x85ebca6bU ?: 1;
}

/* The call fails either way, and so changes nothing. */
static bool is_readable(word address)
{
	return system_call(SYS_rt_sigprocmask, (word)-1, address, NULL, (word)KERNEL_SIGNAL_SET_SIZE) ==
	       -EINVAL;
}

/*
 * How many bytes from `sp` up are certainly the thread's own stack; or 0. The kernel puts random bytes at the
 * top of the first stack, and C libraries put a thread's variables at the top of any other.
 */
static word own_stack_size(const struct heap_link *link, word sp)
{
	struct heap_thread *thread = &this_thread;
	static word first_top;
	first_top = first_top ?: getauxval(AT_RANDOM);
	word top = thread->is_first ? first_top : (word)thread;
	if (top - sp >= LARGEST_STACK)
		return 0;
	if (thread->is_first)
		return top - sp;
	thread->readable_from = thread->readable_from ?: top & -(word)SMALLEST_PAGE;
	while (sp < thread->readable_from && !thread->has_met_guard && link_may_make_calls(link)) {
		word below = thread->readable_from - SMALLEST_PAGE;
		if (is_readable(below))
			thread->readable_from = below;
		else
			thread->has_met_guard = true;
	}
	return sp >= thread->readable_from ? top - sp : 0;
}

/* A fiber's stack, or a signal's, ends nobody knows where. The kernel stops at what cannot be read. */
static word copy_other_stack(const struct heap_link *link, void *to, const void *from, word size)
{
	const struct iovec local = { to, size }, remote = { (void *)from, size };
	long copied = link_may_make_calls(link)
	                      ? system_call(SYS_process_vm_readv, this_thread.tid, &local, 1L, &remote, 1L)
	                      : 0;
	if (copied > 0)
		return (word)copied;
	size = MIN_OF(size, SMALLEST_PAGE - (word)from % SMALLEST_PAGE);
	memcpy(to, from, size);
	return size;
}

struct heap_pick *thread_begin_pick(struct heap_link *link)
{
	struct heap_thread *thread = &this_thread;
	/* This frame, and all above it, stay as they are until the copy. */
	word saved[HEAP_SAVED_WORDS], sp = heap_save_registers(saved);
	word own_size = own_stack_size(link, sp), limit = link->invitation.stack_size;
	word size = MIN_OF(own_size ?: limit, limit);
	struct heap_pick *pick = ring_reserve(link, (uint32_t)(sizeof(*pick) + size), true);
	if (!pick)
		return NULL;
	const void *stack = (const void *)sp; // NOLINT(performance-no-int-to-ptr)
	memcpy(pick->saved, saved, sizeof(saved));
	pick->saved_mask = heap_saved_mask;
	if (own_size)
		memcpy(pick + 1, stack, size);
	else
		size = copy_other_stack(link, pick + 1, stack, size);
	pick->stack_size = (uint16_t)size;
	pick->hit_size_limit = size == limit;
	if (link_may_make_calls(link))
		system_call(SYS_prctl, PR_GET_NAME, (word)thread->name);
	pick->tid = thread->tid;
	memcpy(pick->name, thread->name, sizeof(pick->name));
	return pick;
}
