/* Code that a runtime makes as it runs. Neither its bytes nor its tables are at hand, only frame pointers. */
#pragma once

#include "arch/frame_state.h"
#include "host/base/map.h"

struct walk;

/* What a process's perf map says of an address. */
struct generated_function {
	const char *name; /* NULL if it says nothing. Equal names have equal pointers. */
	uint64_t start;
};

/* A zeroed one knows no names. */
struct generated_code {
	struct generated_function (*find)(void *context, uint32_t pid, uint64_t address);
	void *context;
	struct map v8_modules, frame_uses;
};

void generated_code_free(struct generated_code *generated);

/* Whether the current frame is in such code, or in what V8 generated as it was built, which has no tables. */
bool is_in_generated_code(struct walk *walk);

/* Makes the walk's state that of the caller, if no frame can have been skipped. The result is unchecked. */
struct step step_from_generated_code(struct walk *walk);
