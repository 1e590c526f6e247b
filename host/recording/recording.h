/* A recording, in any format, as one stream of entries in the order in which they happened. */
#pragma once

#include "arch/arch.h"
#include "common/error.h"
#include "common/format/record_kinds.h"
#include "common/identity.h"
#include "common/sample.h"
#include "host/recording/packed.h"

struct store;

/* The machine that was recorded. */
struct machine_info {
	unsigned format_version;
	const char *arch_name;
	const struct arch *arch; /* The kernel's; NULL if this build does not know it. */
	const char *hostname, *kernel_release;
	uint32_t page_size, cpu_count;
	uint64_t auth_mask;       /* The bits to clear from a user code address. */
	uint64_t time_unit;       /* Only of a .xrec; in ns. */
	bool is_one_of_several;   /* In a pack, another recording may come before or after this one. */
	bool has_chains_of_calls; /* A chain's callers may point into their calls, as simpleperf's do. */
	struct whole_system whole_system;
};

struct mapping_entry {
	uint32_t pid;
	uint64_t start, end, file_offset;
	const char *path; /* On the board; or "[vdso]", "[uprobes]", or "//anon" for generated code. */
	struct identity identity;
	bool is_of_heap; /* Only for the samples of its heap record, which may be older than other entries. */
};

/* Generated code, as the process's perf map names it. */
struct jit_symbol_entry {
	uint32_t pid;
	uint64_t start, end;
	uint64_t offset_in_function; /* Of `start`. */
	const char *name;            /* "" for code that the map does not name. */
};

/* What a heap record tells beside its allocations, which are samples. */
enum heap_change_kind {
	HEAP_RECORD_BEGINS, /* The mappings of the one before no longer hold. */
	HEAP_FREE,          /* The block. */
	HEAP_SHRINK,        /* The block, and by how many bytes. */
	HEAP_MEMORY,        /* Resident, anonymous and swapped bytes. */
	HEAP_DOUBT,         /* BLOCK_IS_MAPPING if only those may have been freed. Pid 0 is every process. */
	HEAP_REMARK,        /* A heap_remark, and a count. */
	HEAP_END,           /* A heap_ending. */
	HEAP_COST,          /* The CPU time of xassist, in us. */
	HEAP_CHANGE_KIND_COUNT,
};

struct heap_change {
	enum heap_change_kind kind;
	uint32_t pid;
	const char *name; /* Of the process. */
	uint64_t numbers[3];
};

enum entry_kind {
	ENTRY_MACHINE, /* First, and once for each recording that the file holds. */
	ENTRY_VDSO,    /* An image, which "[vdso]" mappings name by its identity. */
	/* Mappings and symbols so far no longer hold: those still needed are announced again. */
	ENTRY_SEGMENT,
	ENTRY_EVENT,  /* Once for each index, before its first sample. */
	ENTRY_THREAD, /* A thread that already existed, and its name. */
	ENTRY_FORK,   /* A new thread, and a new process when pid != parent_pid. */
	ENTRY_EXEC,   /* Ends the process's mappings, and renames the thread. */
	ENTRY_RENAME,
	ENTRY_EXIT,
	ENTRY_MAPPING, /* Executable; it replaces whatever it overlaps. */
	ENTRY_KERNEL_SYMBOL,
	ENTRY_SAMPLE,
	ENTRY_LOSS,
	ENTRY_THROTTLE,
	ENTRY_END,        /* The recorder stopped at this time. */
	ENTRY_JIT_SYMBOL, /* It ends every earlier one of its process that it overlaps. */
	ENTRY_SWITCH,
	ENTRY_GAP,     /* Damage has taken an unknown amount of everything, up to the next entry. */
	ENTRY_CPU_USE, /* It has a time of its own, and is in order only with those of its CPU. */

	ENTRY_HEAP, /* It is in order only with the heap's samples. */
	ENTRY_PACKED_MODULE,
	ENTRY_PACKED_FRAME,
	ENTRY_PACKED_PART,
};

#define FIRST_PACKED_ENTRY ENTRY_PACKED_MODULE

/* Everything that an entry points at is valid only during the call that delivers it. */
struct entry {
	enum entry_kind kind;
	uint64_t time; /* CLOCK_MONOTONIC, in ns. An announcement has the time of the entry before it. */
	union {
		const struct machine_info *machine;
		struct {
			const uint8_t *bytes;
			size_t size;
		} vdso;
		struct {
			uint64_t realtime; /* The time of day at `time`, in ns since 1970. */
		} segment;
		const struct event_info *event;
		struct {
			uint32_t pid, tid;
			uint32_t parent_pid,
				parent_tid; /* For ENTRY_FORK; ENTRY_THREAD has parent_pid, or 0. */
			const char *name;   /* NULL for ENTRY_FORK and ENTRY_EXIT. */
		} task;
		struct mapping_entry mapping;
		struct {
			uint64_t start, end;
			const char *name, *module; /* `module` is "" for the kernel proper. */
		} kernel_symbol;
		struct jit_symbol_entry jit_symbol;
		struct switch_record change;
		struct cpu_use cpu_use;
		struct heap_change heap;
		struct {
			const struct sample *sample;
			const struct packed_stack *packed_stack; /* NULL unless it comes from a pack. */
		};
		struct packed_module packed_module;
		struct packed_frame packed_frame;
		struct packed_part packed_part;
		struct {
			enum loss_cause cause;
			uint64_t count;
			uint64_t since; /* It happened between this time and `time`. */
		} loss;
		struct {
			uint32_t event, cpu;
			bool begins;
		} throttle;
	};
};

/* Returning false stops the reading, which then fails with `err`. */
struct entry_sink {
	bool (*deliver)(void *context, const struct entry *entry, struct error *err);
	void *context;
};

struct recording_facts {
	const char *format; /* "xrec", "perf.data", "pack" or "core". */
	uint64_t bytes;
	bool finished;    /* False when it was cut short or damaged. */
	char damage[256]; /* When not finished: what is wrong, for a warning. */
};
