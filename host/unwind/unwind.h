/* From a sample's registers and stack words to its user frames, and why they end. */
#pragma once

#include "host/process/address_space.h"
#include "host/recording/recording.h"
#include "host/unwind/engine.h"

/* Packs store these numbers, so a new one goes last. */
enum stack_end {
	STACK_COMPLETE,
	STACK_NOT_RECORDED, /* --stack none: neither complete nor cut. */
	STACK_UNCHECKED,    /* By frame pointers, which skip callers without a sign: neither, too. */
	CUT_STACK_SIZE,
	CUT_STACK_UNREADABLE,
	CUT_WORD_ABSENT,
	CUT_NO_FILE,
	CUT_NO_CFI,
	CUT_BAD_FRAME,
	CUT_RETURN_PROBE,
	CUT_SYSTEM_STACK,
	CUT_GENERATED_CODE,
	CUT_RED_ZONE,
	CUT_PRECISE_SAMPLE,
	STACK_END_COUNT,
};

#define FIRST_CUT CUT_STACK_SIZE

/* "stack-size" and so on; NULL for an end that is no cut. */
const char *cut_reason(enum stack_end end);

struct user_frame {
	uint64_t address;      /* The pc, or a return address. */
	struct module *module; /* NULL outside every mapping, which only the innermost frame can be. */
	uint64_t file_offset;  /* Of the instruction at work: for a return address, one byte before it. */
	bool is_return_address;
	const void **note; /* Where the caller may keep something about this place, for as long as the engine;
	                      or NULL. */
};

/* How a stack ended, and where. */
struct stack_ending {
	enum stack_end end;
	struct module *module;      /* Of the outermost user frame, if there is one in a mapping. */
	bool lacks_generated_names; /* A frame is in generated code that no perf map names. */
};

/* Zero it once and use it for many samples; vec_free its frames at the end. */
struct user_stack {
	VEC(struct user_frame) frames; /* Innermost first. */
	enum stack_end end;
	bool has_generated_code;
};

/*
 * Each frame after the first lies in an executable mapping and further up the stack, and where its file is
 * at hand it follows a call or a signal. A thread with no user side gives no frames, and is complete.
 */
void unwind(struct unwind_engine *engine, const struct machine_info *machine,
            const struct address_space *space, const struct sample *sample, enum stack_mode mode,
            struct user_stack *out);
