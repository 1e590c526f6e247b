/* A kallsyms that may have come through a terminal or an editor. */
#pragma once

#include "common/kernel_symbols.h"

/* What tells where a table's kernel lay. Set the name, and zero the rest. One that is missing stays 0. */
struct kernel_landmarks {
	const char *anchor_name;
	uint64_t anchor, text_end, data_end;
};

/*
 * Fills an empty table, unless the file cannot be read. It allows for CRLF, a byte order mark, capitals in
 * addresses, and any blanks around the fields.
 */
void kallsyms_copy_read(const char *path, struct kernel_symbols *symbols, struct kernel_landmarks *landmarks);
