/* A function's source lines, with their shares of a profile. */
#pragma once

#include "host/profile/groups.h"
#include "host/text/annotate_source.h"

struct annotation {
	struct selection selection; /* Its locations have lines. */
	struct source_search search;
	uint64_t context; /* How many lines to show around each that has samples. */
};

/* Warns of a source that does not fit the build. Fails, adding nothing, if no sample has a line. */
bool describe_annotation(struct buffer *out, const struct annotation *annotation,
                         const struct function *function, struct error *err);
