/* A recording's facts and quality. Each of these looks for the files of every module. */
#pragma once

#include "host/profile/overview.h"

void describe_info(struct buffer *out, const struct overview *overview);
void describe_info_json(struct buffer *out, const struct overview *overview);
