/* An ifunc's symbol is code that chooses an implementation for the CPU. This finds a board's choices. */
#pragma once

#include "common/plan.h"
#include "host/probe/catalog.h"

struct ifunc {
	uint64_t resolver;
	const char *name;
	uint64_t choice; /* As the answer to QUESTION_IFUNCS gives it. */
};

/* Of one file. Set the first four, and zero the rest. */
struct ifunc_choices {
	/* Puts a question to the board's assistant. */
	bool (*ask)(void *context, const struct buffer *question, struct buffer *answer, struct error *err);
	void *context;
	struct file_request file;
	const char *process; /* The watched one; or NULL. */

	bool has_asked;
	struct error failure; /* Its text is "" unless the asking failed. */
	VEC(struct ifunc) ifuncs;
};

/* As in struct ifunc_finder, with the choices as its context. */
bool find_ifunc_implementation(void *context, struct probed_file *file, const struct function_copy *ifunc,
                               bool is_quiet, uint64_t *address, struct error *why_not);
void ifunc_choices_free(struct ifunc_choices *choices);
#define AUTO_IFUNC_CHOICES __attribute__((cleanup(ifunc_choices_free)))
