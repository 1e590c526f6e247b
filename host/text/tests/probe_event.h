/* A probe's event, as a recording would announce it. */
#pragma once

#include "host/hit/meaning.h"
#include "host/profile/overview.h"

/* The caller frees its decoder. */
struct event probe_event(const char *name, const char *function, enum probe_role role);
