/* What the agent needs of the architecture that it was built for. Each agent.c defines these. */
#pragma once

#include "arch/registers.h"

extern const struct register_table *const agent_registers;

/* The bits of a user code address that hold a pointer-authentication code; 0 on a CPU without any. */
uint64_t agent_auth_mask(void);

/* How this architecture's kernels differ from others. Versions are as KERNEL_VERSION makes them. */
struct kernel_traits {
	uint32_t first_with_uprobes;
	uint8_t breakpoint_length; /* What each must give as its length; 0 for that of its instruction. */
	/* The rest are NULL where the answer is always no. */
	bool (*returns_meet_seccomp)(
		uint32_t version);          /* Its return probe makes a call that a filter can refuse. */
	bool (*switches_memory_late)(void); /* On this CPU; see common/late_switch.h. */
};

extern const struct kernel_traits agent_kernel;

/* What only xassist needs, to look at threads. */
struct thread_traits {
	const struct register_table *compat; /* Of the kernel's 32-bit programs; or NULL. */
	uint32_t first_with_call_numbers;    /* Before this version, /proc gives a wrong one. */
	/* If not 0: /proc tells a stopped thread's arguments only while this set has the call's number. */
	uint16_t call_number_set;
};

extern const struct thread_traits agent_threads;
