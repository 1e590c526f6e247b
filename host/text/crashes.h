/* The view of `crashes`. Whatever these append is harmless. */
#pragma once

#include "host/history/looks.h"

void describe_crashes(struct buffer *out, const struct looks *looks);
void describe_crashes_json(struct buffer *out, const struct looks *looks);
