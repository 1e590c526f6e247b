/* What the agent needs of the architecture that it was built for. Each agent.c defines these. */
#pragma once

#include "arch/registers.h"

extern const struct register_table *const agent_registers;

/* The bits of a user code address that hold a pointer-authentication code; 0 on a CPU without any. */
uint64_t agent_auth_mask(void);

/* The first Linux that has uprobes here, as KERNEL_VERSION makes it. */
extern const uint32_t agent_first_with_uprobes;
/* Whether that version's return probe makes a system call which a seccomp filter can refuse. */
bool agent_returns_meet_seccomp(uint32_t version);
