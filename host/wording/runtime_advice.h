/* The flags that make a runtime's generated code readable. */
#pragma once

#include "common/buffer.h"
#include "host/profile/overview.h"

/* Whether the file is one whose own code needs that flag too. Accepts NULL. */
bool needs_runtime_flag(const struct module *module);

/* Appends the flag of each runtime among the modules, which may be NULL; or what any runtime needs. */
void advise_on_runtimes(struct buffer *out, const struct overview *overview);
