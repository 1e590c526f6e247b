/* Numbers as people type them. Each accepts only the whole of its text. A unit may be in any case. */
#pragma once

#include "common/util.h"

#define BLANKS " \t\r\n"

bool parse_decimal(const char *text, uint64_t *value);
/* "500ms", "1.5s", "2m", "1h", "20us", "100ns", or plain seconds. */
bool parse_duration(const char *text, uint64_t *ns);
/* "512K", "1M", "1MiB", "2g", or plain bytes. A K is 1024. */
bool parse_size(const char *text, uint64_t *bytes);
