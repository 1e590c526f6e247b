#include <string.h>
#include <sys/mman.h>

#include "target/base/small_libc.h"

#define SMALLEST_SHIFT 5
#define LARGEST_SHIFT 14
#define LARGEST_POOLED ((size_t)1 << LARGEST_SHIFT)
#define ARENA_SIZE (256 * KIB)
/* A freed block serves only its own size, so more is mapped than is in use. */
#define MAPPED_LIMIT_FOR_TABLES (HEAP_LIMIT_FOR_TABLES + 2 * MIB)

/* Precedes every allocation. `size` includes it, and is a power of two unless the block is a mapping. */
struct block {
	_Alignas(16) size_t size;
	struct block *next_free;
};

static struct block *free_lists[LARGEST_SHIFT + 1];
static uint8_t *arena;
static size_t arena_left, mapped_bytes, used_bytes;

static void *map_zeros(size_t size)
{
	if (size > HEAP_LIMIT - mapped_bytes)
		return NULL;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return NULL;
	mapped_bytes += size;
	return memory;
}

static unsigned shift_for(size_t size)
{
	unsigned shift = SMALLEST_SHIFT;
	while ((size_t)1 << shift < size)
		shift++;
	return shift;
}

static struct block *take_pooled(unsigned shift)
{
	struct block *block = free_lists[shift];
	size_t size = (size_t)1 << shift;
	if (block) {
		free_lists[shift] = block->next_free;
		return block;
	}
	if (arena_left < size) {
		arena = map_zeros(ARENA_SIZE);
		arena_left = arena ? ARENA_SIZE : 0;
	}
	if (!arena)
		return NULL;
	arena_left -= size;
	return (struct block *)(arena + arena_left);
}

/* What an allocation really takes. An impossible size stays one. */
static size_t block_size_for(size_t size)
{
	size = MIN_OF(size, HEAP_LIMIT) + sizeof(struct block);
	size_t page_mask = (size_t)getpagesize() - 1;
	return size <= LARGEST_POOLED ? (size_t)1 << shift_for(size) : (size + page_mask) & ~page_mask;
}

KEPT void *small_malloc(size_t size)
{
	size = block_size_for(size);
	struct block *block = size <= LARGEST_POOLED ? take_pooled(shift_for(size)) : map_zeros(size);
	if (!block)
		return NULL;
	block->size = size;
	used_bytes += size;
	return block + 1;
}

KEPT void small_free(void *memory)
{
	if (!memory)
		return;
	struct block *block = (struct block *)memory - 1;
	used_bytes -= block->size;
	if (block->size > LARGEST_POOLED) {
		mapped_bytes -= block->size;
		munmap(block, block->size);
		return;
	}
	struct block **list = &free_lists[shift_for(block->size)];
	block->next_free = *list;
	*list = block;
}

KEPT void *small_calloc(size_t count, size_t size)
{
	if (__builtin_mul_overflow(count, size, &size))
		size = SIZE_MAX;
	void *memory = small_malloc(size);
	/* A new mapping is zero already, and costs nothing until it is touched. */
	return memory && block_size_for(size) <= LARGEST_POOLED ? memset(memory, 0, size) : memory;
}

KEPT void *small_realloc(void *memory, size_t size)
{
	if (!memory)
		return small_malloc(size);
	struct block *block = (struct block *)memory - 1;
	size_t needed = block_size_for(size);
	if (needed <= block->size)
		return memory;
	if (block->size > LARGEST_POOLED) {
		size_t growth = needed - block->size;
		if (growth > HEAP_LIMIT - mapped_bytes)
			return NULL;
		block = mremap(block, block->size, needed, MREMAP_MAYMOVE);
		if (block == MAP_FAILED)
			return NULL;
		block->size = needed;
		mapped_bytes += growth;
		used_bytes += growth;
		return block + 1;
	}
	void *moved = small_malloc(size);
	if (moved) {
		memcpy(moved, memory, block->size - sizeof(*block));
		small_free(memory);
	}
	return moved;
}

void *table_alloc(size_t size)
{
	size_t needed = block_size_for(size);
	bool is_at_hand = needed <= LARGEST_POOLED && free_lists[shift_for(needed)];
	bool fits = used_bytes + needed <= HEAP_LIMIT_FOR_TABLES &&
	            (is_at_hand || mapped_bytes + needed <= MAPPED_LIMIT_FOR_TABLES);
	return fits ? calloc(1, size) : NULL;
}
