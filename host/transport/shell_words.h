#pragma once

#include "common/buffer.h"
#include "host/base/vec.h"

typedef VEC(char *) word_list;

/* Splits at blanks, honouring quotes and backslashes, and expands nothing. False for an unclosed quote. */
bool shell_split(const char *text, word_list *words);
void word_list_free(word_list *words);

/* Appends a blank, then `word` as a POSIX shell must see it to leave it unchanged. */
void shell_quote(struct buffer *out, const char *word);
