/* Making sense of what a console prints. Any bytes are accepted. */
#pragma once

#include "common/buffer.h"

/* Without carriage returns, and the kernel's messages that have a time stamp. The caller frees it. */
char *console_without_messages(const struct buffer *heard);
/* Also without escape sequences, other controls, and what a backspace has erased. The caller frees it. */
char *console_as_shown(const struct buffer *heard);
/* The last line that has any text, a kernel's message included; at most 100 bytes. The caller frees it. */
char *console_last_words(const struct buffer *heard);
/* Whether much of it is not text, as at the wrong baud rate. */
bool console_is_garbled(const struct buffer *heard);

enum prompt_kind {
	PROMPT_NONE,
	PROMPT_LOGIN,
	PROMPT_PASSWORD,
	PROMPT_BOOT_LOADER,
	PROMPT_CONTINUATION, /* A shell's, in an unfinished command. */
	PROMPT_COMMAND,      /* It may be a shell's. */
};

/* Judges the last line of what console_as_shown gives. */
enum prompt_kind console_prompt(const char *shown);
