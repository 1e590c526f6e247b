/*
 * What the agent finds out for `doctor`. FRAME_EXAMINE holds 1 if an event for the whole system may be tried,
 * and the agent's path. The reply holds each fact as a varint, and then the kernel's release.
 */
#pragma once

#define FACT_UNKNOWN (-99)

/* The kernel's memory for one open event, with its file, and some to spare. */
#define KERNEL_BYTES_PER_EVENT 2560
/* Events get one part in this many of the memory that is available once the rings are mapped. */
#define EVENT_MEMORY_DIVISOR 4

enum fact {
	/* Trials: 0 for success, an errno, or FACT_UNKNOWN if it was not tried. */
	TRIED_SAMPLING,
	TRIED_KERNEL_SAMPLING,
	TRIED_WHOLE_SYSTEM,
	TRIED_SWITCHES,
	TRIED_WAITS,
	TRIED_WAKERS,
	TRIED_COUNTING_CYCLES,
	TRIED_SAMPLING_CYCLES,
	TRIED_TRACEFS,
	TRIED_UPROBES,
	TRIED_BPF,
	TRIED_BPF_READING,

	FACT_CYCLES_COUNTED,
	FACT_CYCLES_NEED_KERNEL_TIME,
	FACT_INTERRUPTS_PROVOKED, /* Unknown where that could lower the limit on the rate. */
	FACT_INTERRUPTS_SINCE_BOOT,
	FACT_TRACEFS_WAS_MOUNTED,
	FACT_SEES_KERNEL_ADDRESSES,

	FACT_PARANOID,
	FACT_KPTR_RESTRICT,
	FACT_MLOCK_KB,
	FACT_MAX_SAMPLE_RATE,

	FACT_UID,
	FACT_KERNEL_VERSION,     /* As KERNEL_VERSION makes it. */
	FACT_FIRST_WITH_UPROBES, /* The same. */
	FACT_SHELL_WORD_SIZE,    /* /bin/sh stands for the board's programs. */
	FACT_SHELL_ENTRY,        /* The low byte of its address. */
	FACT_CPUS_ONLINE,
	FACT_CPUS_PRESENT,
	FACT_OPEN_FILES,
	FACT_CLOCK_RESOLUTION, /* In ns. */
	FACT_TIME_OF_DAY,      /* In ms since 1970. */

	/* In bytes. */
	FACT_PAGE_SIZE,
	FACT_RING_SIZE, /* For samples; 0 if none can be had. */
	FACT_RING_SIZE_WANTED,
	FACT_MEMORY_AVAILABLE,
	FACT_DISK_FREE,
	FACT_DISK_RESERVE,
	FACT_DISK_IS_MEMORY,

	FACT_COUNT
};
