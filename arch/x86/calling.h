/* What the calling conventions of x86_32 and x86_64 share. Each is the member of the same name. */
#pragma once

#include "arch/calling.h"

bool x86_is_in_epilogue(struct cursor code, unsigned word_size);
bool x86_parse_operand(const struct register_table *table, const char *text, struct sdt_operand *out);
