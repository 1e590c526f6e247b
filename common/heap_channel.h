/*
 * What the heap library shares with xassist. docs/internals/heap-library.md tells how the two work together.
 * The layout is the same for 32-bit and 64-bit programs, and all that both sides change is 32 bits wide.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A service may carry an older library, so change this with any layout here. */
#define HEAP_PROTOCOL 0x78680001U

#define HEAP_LIBRARY_STEM "libxheap"
#define HEAP_VARIABLE "XANALYZE_HEAP="
#define HEAP_MEMORY_NAME "xanalyze-heap"
#define HEAP_NAME_SIZE 16
/* An invitation for --wait is a file: this, and then the program's name. A service may have a /tmp of its
 * own. */
#define HEAP_WAIT_PATH "/dev/shm/xanalyze-heap-"

#define MAX_HEAP_INTERVAL (1U << 30)
#define MAX_HEAP_RING (1U << 26)
#define MAX_HEAP_NODES (1U << 21)

/* As text, each byte is two letters from 'a' to 'p', with the lower half first. */
struct heap_invitation {
	uint32_t protocol;
	uint32_t socket_number; /* Anyone can see this one. */
	uint32_t secret[2];
	uint32_t interval, stack_size;
	uint32_t ring_size, bucket_count; /* Powers of two. */
	uint32_t node_count;
	uint32_t ignores_seccomp;
};

#define HEAP_INVITATION_TEXT_SIZE (2 * sizeof(struct heap_invitation))

static inline void heap_write_letters(char *text, const void *bytes, size_t size)
{
	for (size_t i = 0; i < 2 * size; i++)
		text[i] = (char)('a' + (((const uint8_t *)bytes)[i / 2] >> i % 2 * 4 & 15));
}

/* A name in the abstract namespace of Unix sockets. */
struct heap_socket_address {
	uint16_t family;
	char nul, prefix[sizeof(HEAP_MEMORY_NAME)], number[8];
};

static inline struct heap_socket_address heap_socket_address(uint32_t number)
{
	struct heap_socket_address address = { .family = 1, .prefix = HEAP_MEMORY_NAME };
	address.prefix[sizeof(address.prefix) - 1] = '-';
	heap_write_letters(address.number, &number, sizeof(number));
	return address;
}

#define HEAP_SOCKET_ADDRESS_SIZE (offsetof(struct heap_socket_address, number) + 8)

/* The library's ELF entry point is the address of this. xassist writes it through /proc/PID/mem. */
struct heap_doorbell {
	uint32_t protocol;
	struct heap_invitation invitation;
	volatile uint32_t has_rung, is_awake;
};

/* The shared memory is this, the buckets, the nodes, and then the ring. */
struct heap_header {
	struct heap_invitation invitation;
	uint32_t word_size;
	uint32_t is_bypassed; /* Something that comes before the library defines malloc. */
	char name[HEAP_NAME_SIZE];
	volatile uint32_t is_open, has_exited;
	volatile uint32_t used_nodes;
	volatile uint32_t late_frees; /* How many nodes are NODE_FREED. */
	volatile uint32_t lost_allocations, lost_unmaps, unwatched_children;
	volatile uint32_t bell, bell_is_armed; /* The first is a futex. */
	/*
	 * Bytes, modulo 2^32. To touch little memory, xassist moves both to the start of an empty ring, and
	 * flips their lowest bit. While those bits differ, only the head has moved yet.
	 */
	volatile uint32_t head, tail;
};

#define HEAP_HEADER_SIZE 256
#define HEAP_BELL_LEVEL (192U << 10)

/* The picked blocks that are not freed, by a hash of their address. A chain never gets shorter. */
struct heap_bucket {
	volatile uint32_t live_count, first_node;
};

enum heap_node_state {
	NODE_UNUSED,
	NODE_BUSY,
	NODE_LIVE,
	NODE_FREED,   /* While the ring was full. xassist looks for it, so no free is ever lost. */
	NODE_NOTICED, /* By xassist, which has yet to tell of it. */
};

/* Its number, from 1, stands for its block. */
struct heap_node {
	volatile uint64_t address;
	volatile uint32_t state, next;
};

static inline uint32_t heap_nodes_offset(const struct heap_invitation *invitation)
{
	return HEAP_HEADER_SIZE + invitation->bucket_count * (uint32_t)sizeof(struct heap_bucket);
}

static inline uint32_t heap_ring_offset(const struct heap_invitation *invitation)
{
	return heap_nodes_offset(invitation) + invitation->node_count * (uint32_t)sizeof(struct heap_node);
}

static inline uint32_t heap_shared_size(const struct heap_invitation *invitation)
{
	return heap_ring_offset(invitation) + invitation->ring_size;
}

enum heap_note_kind {
	NOTE_UNFINISHED,
	NOTE_PADDING,
	NOTE_FREE,     /* `number` is the node. */
	NOTE_UNMAP,    /* A heap_range follows. */
	NOTE_MAPS,     /* `number` bytes of /proc/self/maps follow; 0 at its end. */
	NOTE_MAPS_END, /* Those mappings held for the notes before this, and code may be gone now. */
	/* Each of these is a heap_pick. */
	NOTE_ALLOCATION, /* `number` is the node. */
	NOTE_MAP,
	NOTE_REMAP,
};

#define HEAP_NOTE_ALIGNMENT 16
#define HEAP_NOTE_KIND_SHIFT 28

/* One item of the ring. xassist clears what it has read. */
struct heap_note {
	volatile uint32_t tag; /* The kind, and the whole size. */
	uint32_t number;
	uint64_t time;
};

struct heap_range {
	uint64_t address, size;
};

#define HEAP_SAVED_WORDS 34

/* The bytes of the stack follow. */
struct heap_pick {
	struct heap_note note;
	struct heap_range block, remapped;
	uint32_t tid;
	uint16_t stack_size, hit_size_limit;
	char name[HEAP_NAME_SIZE];
	uint64_t saved_mask;
	uint64_t saved[HEAP_SAVED_WORDS]; /* Words of the process, as ptrace has them. */
};
