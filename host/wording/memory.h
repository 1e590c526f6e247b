/* What views say of the heap and of resident memory. All of it is harmless. */
#pragma once

#include "host/base/json.h"
#include "host/profile/profile.h"

/* Lines, each after `prefix`: what was not recorded and why, and whom the OOM killer ended. */
void describe_memory_events(struct buffer *out, const char *prefix, const struct overview *overview);
/* Lines that start with '#': the heap's totals if the weight is of it, and resident memory beside them. */
void describe_memory(struct buffer *out, const struct selection *selection);
/* The members `heap` and `memory`, where the recording has them. */
void write_memory_members(struct json *json, const struct selection *selection);
