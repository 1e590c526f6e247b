/*
 * Keeps prose within 100 columns. A longer line gets one line for each sentence, and a sentence that is still
 * too long is broken at blanks. Paths and very long names do not count for that, and no word is ever split.
 * What was moved down is indented by 4 more than its first line. Tables and quoted input stay as they are.
 */
#pragma once

#include <stdio.h>

#include "common/buffer.h"

/* Of UTF-8. Each is taken to fill one column. */
size_t count_characters(const char *text, size_t size);

void fold_lines(struct buffer *out, const char *text);
void print_folded(FILE *out, const char *text);
/* Prints a view. Only its headings, the lines that start with "# ", are folded. */
void print_view(FILE *out, const char *text);
