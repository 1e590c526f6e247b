/* Whether a return probe, which changes the return address, would leave the program unharmed. */
#pragma once

#include "host/probe/site.h"

/* Whether the file's language can bear a changed return address. */
bool check_file_returns(struct probed_file *file, bool force, struct error *err);
/* Whether a function starts here that is called, and that returns once, as others do. */
bool check_return(struct probed_file *file, uint64_t address, bool force, struct error *err);
/* The part of that which holds however returns are probed: a function starts there, and has a caller. */
bool check_is_called(struct probed_file *file, uint64_t address, struct error *err);
