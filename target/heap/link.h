/* The library's link to xassist: when it is made and ended, and the memory that it shares. */
#pragma once

#include "common/heap_channel.h"
#include "target/heap/next.h"

#pragma GCC visibility push(hidden)

/* Larger than any page. */
#define LINK_PRIVATE_SIZE 65536

/*
 * The shared memory follows it, LINK_PRIVATE_SIZE bytes on. Neither is ever unmapped, since a thread may be
 * in the middle of using them. The kernel zeroes this part in a child, however that was forked.
 */
struct heap_link {
	uint32_t session; /* Differs for each link that a process makes; 0 in such a child. */
	uint32_t bucket_mask;
	struct heap_invitation invitation;
	bool has_mapped;
};

extern struct heap_doorbell doorbell;
extern struct heap_link *volatile current_link; /* NULL while the library is dormant. */
/* The program may have installed a seccomp filter, so any system call of ours could kill it. */
extern bool is_confined;

static inline struct heap_header *link_header(const struct heap_link *link)
{
	return (struct heap_header *)((char *)link + LINK_PRIVATE_SIZE);
}

/* Acts on the doorbell, which has rung at the start. */
void link_answer_doorbell(void);
/* The link to use now: a new one after a fork, and NULL once xassist has closed it. */
struct heap_link *link_checked(void);

static inline bool link_may_make_calls(const struct heap_link *link)
{
	return !is_confined || link->invitation.ignores_seccomp;
}

/* Unlike the C library's functions, it leaves errno alone and is no cancellation point. It gives -errno.
 * A call has up to five arguments, and a sixth that is 0. */
long system_call(long number, ...);

#pragma GCC visibility pop
