/* Tells where the text behind a structure's `char *` ends, since not every one is a C string. */
#pragma once

#include "host/type/types.h"

enum text_end {
	TEXT_ENDS_AT_NUL,
	TEXT_HAS_LENGTH, /* Another member counts its bytes. */
	TEXT_END_UNKNOWN,
};

/* `pointer` is among the structure's members. Sets `*length` to another of them for TEXT_HAS_LENGTH. */
enum text_end member_text_end(const struct probed_file *file, struct type structure,
                              const struct member *pointer, struct member *length);
