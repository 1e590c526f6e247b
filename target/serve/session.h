/* Serves one host over stdin and stdout, until it leaves or falls silent. */
#pragma once

#include "common/util.h"

void session_serve(uint64_t own_checksum);
