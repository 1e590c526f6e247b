/* The items of a RECORD_HEAP. docs/internals/format.md gives their fields. Released numbers never change. */
#pragma once

enum heap_item {
	ITEM_PROCESS, /* The next items are of this one. */
	ITEM_THREAD,
	ITEM_MAPPING,
	ITEM_STACK,
	/* The rest have a time. */
	ITEM_ALLOCATION,
	ITEM_FREE,
	ITEM_SHRINK, /* Part of a mapping is gone. */
	ITEM_MEMORY,
	ITEM_LOSS,
	ITEM_DOUBT, /* Some of its mappings, or of all its blocks, may have been freed unseen. */
	ITEM_REMARK,
	ITEM_END,
	ITEM_COST, /* The CPU time of xassist. */
	ITEM_KIND_COUNT,
};

/* A block with an odd number is an anonymous mapping. Each of those is picked. */
#define BLOCK_IS_MAPPING 1

enum heap_remark {
	REMARK_OWN_ALLOCATOR,
	REMARK_UNWATCHED_CHILDREN,
	REMARK_NO_LIBRARY,
	REMARK_NOT_WOKEN,
	REMARK_HAS_SECCOMP,
	REMARK_COUNT,
};

enum heap_ending {
	ENDING_PLAIN,
	ENDING_EXEC,
	ENDING_OOM_KILLER,
	ENDING_LIKELY_OOM_KILLER, /* It struck at that time, and its victim's name is not known. */
	ENDING_COUNT,
};

/* The `config` of an EVENT_HEAP. */
enum heap_method {
	HEAP_BY_LIBRARY,
	HEAP_BY_PROBES,
};
