/* Signals have the same numbers on all our architectures. */
#pragma once

#include "host/base/human.h"

/* "SIGSEGV", or "SIG40" for one with no name. */
struct human_text signal_name(uint64_t number);
/* Whether it leaves a core, unless it is handled. */
bool signal_is_crash(uint64_t number);
