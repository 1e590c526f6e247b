/* A file that is looked for, and how to know it. */
#pragma once

#include "host/binary/debug_links.h"

/* In the order in which they can be looked for: each names the next. */
enum file_role {
	FILE_BINARY,
	FILE_DEBUG,
	FILE_SUPPLEMENT, /* Of dwz. */
	FILE_SPLIT,      /* A .dwo file. */
};

struct wanted_file {
	enum file_role role;
	struct identity identity; /* The binary's, but a supplement has its own. */
	bool has_checksum;
	uint32_t checksum; /* From the binary's debug link. It vouches for a debug file with no build id. */
	uint64_t unit_id;  /* For FILE_SPLIT. */
};

#define OTHER_CODE "it has the right build id, but other code"

/* Whether they have one build id, and different code. */
bool identities_are_twins(const struct identity *a, const struct identity *b);
/*
 * Whether the names in `debug` can be those of `binary`, which has its build id: their .text has the same
 * place and size, and the same bytes if both have any.
 */
bool describes_same_text(const struct image *debug, const struct image *binary);

/* Whether the image belongs to that build. The error shows both ids. */
bool wanted_matches(const struct wanted_file *wanted, const struct image *image, struct error *err);

#define WORTH_SYMBOLS 1
#define WORTH_DWARF 2
#define WORTH_ALL (WORTH_SYMBOLS + WORTH_DWARF)

/* How much it helps to name things: the sum of the above. A part with a zeroed section counts for nothing. */
int debug_worth(const struct image *image);
/* The name of a section of code, symbols or DWARF that holds zeros, as after a failed copy; or NULL. */
const char *zeroed_section(const struct image *image);
bool has_usable_code(const struct image *image);
