/* A kallsyms that came through a terminal or an editor. */
#pragma once

/*
 * Returns a descriptor of its lines as the kernel writes them, or -1. It allows for CRLF, a byte order mark,
 * capitals in addresses, and any blanks around the fields.
 */
int kallsyms_copy_open(const char *path);
