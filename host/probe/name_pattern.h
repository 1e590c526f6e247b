/* Compares what the user typed with the names of functions and files. */
#pragma once

#include "common/buffer.h"
#include "host/base/vec.h"

/* Of the C identifier, or the whole C++ operator name, that `text` starts with; or 0. */
size_t identifier_length(const char *text);
size_t operator_length(const char *text);

/* Of the identifier or ~identifier that is all of an unqualified name but its template arguments; or 0. */
size_t plain_name_length(const char *name);
/* The `identifier` of every pattern that has one and matches this name, to free; or NULL. */
char *name_identifier(const char *name);

/* From worst to best. Only a pattern's best matches count. */
enum name_match {
	MATCH_NONE,
	MATCH_GLOB_UNQUALIFIED,
	MATCH_GLOB,
	MATCH_UNQUALIFIED, /* With leading namespaces or classes left out. */
	MATCH_EXACT,
};

struct name_pattern {
	char *text;       /* Without blanks, and without any parameter list. */
	char *parameters; /* From the opening parenthesis on; or NULL. */
	char *identifier; /* The last component without template arguments, if it is plain; or NULL. */
	bool is_glob, is_anchored;
};

struct name_pattern name_pattern_make(const char *text);
void name_pattern_free(struct name_pattern *pattern);
#define AUTO_NAME_PATTERN __attribute__((cleanup(name_pattern_free)))

/* `signature` is the name with its parameter list, or NULL. Template arguments may be left out. */
enum name_match name_pattern_match(const struct name_pattern *pattern, const char *name,
                                   const char *signature);

/* Whether `wanted`, which may be a glob, is the path or its last components. */
bool path_matches(const char *wanted, const char *path);

/* The few names nearest to one that was not found. */
struct suggestions {
	const char *wanted;
	size_t count;
	struct {
		const char *name;
		size_t distance;
	} best[5];
};

/* Keeps `name`, which must outlive the suggestions, if it is near enough. */
void suggestions_offer(struct suggestions *suggestions, const char *name);
/* Drops those that are further away than the first. */
void suggestions_keep_nearest(struct suggestions *suggestions);
/* "; did you mean A, B?" or nothing. Valid until `storage` changes. */
const char *suggestions_text(const struct suggestions *suggestions, struct buffer *storage);
