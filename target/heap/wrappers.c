/* libxheap.so: the functions that it puts in front of the program's own. Dormant, each is a test and a jump.
 */
#include <linux/mman.h>
#include <linux/prctl.h>

#include "target/heap/blocks.h"
#include "target/heap/ring.h"
#include "target/heap/thread.h"

#define NOT_INLINED __attribute__((noinline)) static
#define INLINED __attribute__((always_inline)) static inline
#define IS_DORMANT __builtin_expect(!doorbell.is_awake, 1)

#define EXPORT(name, symbol, parameters)                                                                     \
	__attribute__((visibility("default"))) word our_##name parameters __asm__(symbol);                   \
	word our_##name parameters
// NOLINTNEXTLINE(performance-no-int-to-ptr)
#define NEXT(id, types) ((word(*) types)next.addresses[id])
#define CALL_NEXT(id, a, b, c) NEXT(id, (word, word, word))(a, b, c)

INLINED void answer_doorbell(void)
{
	if (__builtin_expect(doorbell.has_rung != 0, 0))
		link_answer_doorbell();
}

/* A block is picked with a chance of its size over the interval, whatever became of any other. */
NOT_INLINED word count_block(word address, word size)
{
	struct heap_thread *thread = &this_thread;
	const struct heap_link *link = current_link;
	if (!address || address == thread->last_block || !link)
		return address;
	thread->last_block = address;
	if (__builtin_expect(thread->session != link->session, 0))
		thread_meet(link);
	uint32_t random = thread->random;
	random ^= random << 13;
	random ^= random >> 17;
	thread->random = random ^= random << 5;
	bool is_picked = (word)((uint64_t)random * link->invitation.interval >> 32) < size + !size;
	if (is_picked)
		report_block(address, size);
	return address;
}

INLINED bool may_be_picked(word address)
{
	const struct heap_link *link = current_link;
	return link && bucket_of(link, address)->live_count;
}

NOT_INLINED word allocate(word a, word b, word c, enum next_id id, word size)
{
	answer_doorbell();
	this_thread.last_block = 0;
	return count_block(CALL_NEXT(id, a, b, c), size);
}

/* Before the real call, since another thread may get the address right after it. */
NOT_INLINED word release(word address, word b, word c, enum next_id id)
{
	answer_doorbell();
	uint32_t node = may_be_picked(address) ? claim_block(address) : 0;
	if (node)
		report_free(address, node);
	return CALL_NEXT(id, address, b, c);
}

/* It counts as a free and an allocation, unless it fails. */
NOT_INLINED word resize(word old, word b, word c, enum next_id id, word size)
{
	answer_doorbell();
	uint32_t node = may_be_picked(old) ? claim_block(old) : 0;
	this_thread.last_block = 0;
	word address = CALL_NEXT(id, old, b, c);
	if (node && (address || !size))
		report_free(old, node);
	else if (node)
		keep_block(node);
	return count_block(address, size);
}

/* These are too rare to be worth a test of their own. */
#define RARE_ALLOCATOR(name, parameters, a, b, size)                                                         \
	EXPORT(name, #name, parameters)                                                                      \
	{                                                                                                    \
		return allocate(a, b, 0, NEXT_##name, size);                                                 \
	}

RARE_ALLOCATOR(memalign, (word alignment, word size), alignment, size, size)
RARE_ALLOCATOR(aligned_alloc, (word alignment, word size), alignment, size, size)
RARE_ALLOCATOR(valloc, (word size), size, 0, size)
RARE_ALLOCATOR(pvalloc, (word size), size, 0, size)

EXPORT(calloc, "calloc", (word count, word size))
{
	return IS_DORMANT ? NEXT(NEXT_calloc, (word, word))(count, size)
	                  : allocate(count, size, 0, NEXT_calloc, count * size);
}

EXPORT(malloc, "malloc", (word size))
{
	return IS_DORMANT ? NEXT(NEXT_malloc, (word))(size) : allocate(size, 0, 0, NEXT_malloc, size);
}

EXPORT(free, "free", (word address))
{
	bool is_plain = IS_DORMANT || (next.are_found && !may_be_picked(address));
	return is_plain ? NEXT(NEXT_free, (word))(address) : release(address, 0, 0, NEXT_free);
}

EXPORT(realloc, "realloc", (word old, word size))
{
	return IS_DORMANT ? NEXT(NEXT_realloc, (word, word))(old, size)
	                  : resize(old, size, 0, NEXT_realloc, size);
}

EXPORT(reallocarray, "reallocarray", (word old, word count, word size))
{
	word total;
	return resize(old, count, size, NEXT_reallocarray,
	              __builtin_mul_overflow(count, size, &total) ? 1 : total);
}

EXPORT(posix_memalign, "posix_memalign", (word * out, word alignment, word size))
{
	answer_doorbell();
	this_thread.last_block = 0;
	word failure = CALL_NEXT(NEXT_posix_memalign, (word)out, alignment, size);
	if (!(int)failure)
		count_block(*out, size);
	return failure;
}

/* Any operator but the allocator's own gets its memory from malloc, and is counted there. */
NOT_INLINED word call_operator(word a, word b, word c, enum next_id id)
{
	if (!next.are_found)
		link_answer_doorbell();
	if (IS_DORMANT || !is_in_allocator(next.addresses[id]))
		return CALL_NEXT(id, a, b, c);
	return id < NEXT_delete ? allocate(a, b, c, id, a) : release(a, b, c, id);
}

#define OPERATOR(name, symbol)                                                                               \
	EXPORT(name, symbol, (word a, word b, word c))                                                       \
	{                                                                                                    \
		return call_operator(a, b, c, NEXT_##name);                                                  \
	}

NEW_OPERATORS(OPERATOR)
DELETE_OPERATORS(OPERATOR)

static bool has_failed(word address)
{
	return address == (word)-1;
}

/* The offset takes one to three of the last words, by the C library and the CPU. */
#define MAP_PARAMETERS (word address, word size, word access, word flags, word fd, word f, word g, word h)

#define MAP_ARGUMENTS address, size, access, flags, fd, f, g, h

/* What the allocator maps is counted as it is handed out. What cannot be accessed only holds a place. */
static word count_map(word address, word size, word access, word flags, word caller)
{
	if (has_failed(address))
		return address;
	if (flags & MAP_ANONYMOUS && (int)access != PROT_NONE && !is_in_allocator(caller))
		report_map(address, size, (struct heap_range){ 0 });
	else if (flags & MAP_FIXED)
		report_unmap(address, size);
	return address;
}

#define MAPPER(name)                                                                                         \
	EXPORT(name, #name, MAP_PARAMETERS)                                                                  \
	{                                                                                                    \
		answer_doorbell();                                                                           \
		return count_map(NEXT(NEXT_##name, MAP_PARAMETERS)(MAP_ARGUMENTS), size, access, flags,      \
		                 (word)__builtin_return_address(0));                                         \
	}

MAPPER(mmap)
#if __SIZEOF_LONG__ == 4
MAPPER(mmap64)
#else
__attribute__((visibility("default"), alias("mmap"))) word our_mmap64 MAP_PARAMETERS __asm__("mmap64");
#endif

#define FIVE_WORDS (word a, word b, word c, word d, word e)

EXPORT(mremap, "mremap", (word old, word old_size, word size, word flags, word place))
{
	answer_doorbell();
	word address = NEXT(NEXT_mremap, FIVE_WORDS)(old, old_size, size, flags, place);
	if (!has_failed(address) && old_size)
		report_map(address, size, (struct heap_range){ old, old_size });
	return address;
}

EXPORT(munmap, "munmap", (word address, word size))
{
	answer_doorbell();
	report_unmap(address, size);
	return NEXT(NEXT_munmap, (word, word))(address, size);
}

/* xassist reads the mappings later, when other code may have taken the library's place. */
EXPORT(dlclose, "dlclose", (word handle))
{
	answer_doorbell();
	struct heap_link *link = link_checked();
	bool has_copied = link && ring_begin_mappings(link);
	word result = NEXT(NEXT_dlclose, (word))(handle);
	if (has_copied)
		ring_end_mappings(link);
	return result;
}

/* A filter needs the second option first, unless root installs it; and libseccomp sets that anyway. */
EXPORT(prctl, "prctl", FIVE_WORDS)
{
	answer_doorbell();
	if ((int)a == PR_SET_SECCOMP || (int)a == PR_SET_NO_NEW_PRIVS)
		is_confined = true;
	return NEXT(NEXT_prctl, FIVE_WORDS)(a, b, c, d, e);
}
