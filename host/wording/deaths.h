/* Which watched processes a signal killed, in words. Whatever these append is harmless. */
#pragma once

#include "host/profile/overview.h"

/* "app 412 was killed by SIGSEGV, in parse_header < handle_packet.", with no newline. */
void describe_death(struct buffer *out, const struct death *death);
/* A line for each of the first few, crashes before the rest. */
void describe_deaths(struct buffer *out, const char *prefix, const struct overview *overview);
/* NULL if that process did not die of a signal within those times. */
const struct death *find_death(const struct overview *overview, size_t input, uint32_t pid, uint64_t from,
                               uint64_t to);
