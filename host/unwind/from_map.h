/* A frame's rule from the module's function map. */
#pragma once

#include "host/unwind/engine.h"
#include "host/unwind/rule.h"

/* NULL unless the map knows the frame, and read the code in that mode. Otherwise the caller frees it. */
struct rule *rule_from_map(const struct arch *arch, const struct code_site *site, uint8_t mode);
