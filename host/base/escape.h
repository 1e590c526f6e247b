/* Names come from boards and files, so they may hold anything. These append them in a harmless form. */
#pragma once

#include "common/buffer.h"

/* Valid, printable UTF-8 stays as it is; every other byte becomes \xNN. */
void escape_text(struct buffer *out, const char *text);
/* The same, but newlines stay. */
void escape_lines(struct buffer *out, const char *text);
/* The same for what a program printed, which may hold NULs. Tabs and carriage returns stay too. */
void escape_output(struct buffer *out, const void *bytes, size_t size);
/* As escape_text, and so does the semicolon, which parts the frames of a folded line. */
void escape_folded(struct buffer *out, const char *text);
