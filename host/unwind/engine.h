/* An engine takes one step by a file's unwind tables. The walk around it checks every result. */
#pragma once

#include "arch/arch.h"
#include "arch/frame_rules.h"
#include "arch/frame_state.h"
#include "host/process/module.h"
#include "host/unwind/code.h"
#include "host/unwind/generated_code.h"
#include "host/unwind/probed_calls.h"

/* Any but the first has its `rule` from Go's own table, or none, and no engine is asked. */
enum go_role {
	NOT_GO,
	GO_COMPILED,
	GO_ASSEMBLY,
	GO_FAKED_CALL, /* Go's signal handler made it look as if the interrupted instruction had called it. */
	GO_SIGNAL_HANDLER, /* It runs on the thread's signal stack. */
	GO_STACK_SWITCH,
};

/* Where a frame is, in a module that has its binary. */
struct code_site {
	struct module *module;
	struct code_place place;  /* For a return address, one byte before it. */
	struct code_notes *notes; /* Its module's. */
	const struct fde *fde;    /* Or NULL. */
	uint8_t mode;             /* A return address's mode bits. */
	bool is_return_address;   /* And so the frame is in the middle of a call. */

	/* What the walk checks. */
	bool has_wrong_cfi;                 /* Then `fde` is NULL. */
	bool is_impossible;                 /* A return address that follows no call. */
	bool depends_on_flags;              /* Which a sample lacks, so that no rule holds. */
	bool is_signal_frame;               /* Its caller was interrupted, and made no call. */
	bool is_signal_return;              /* The same, by the architecture's rule and not by CFI. */
	bool may_be_in_helper;              /* See helper_rules. */
	bool ends_fiber;                    /* A root whose address was planted, and is no call's. */
	bool is_root;                       /* The start-up code of a process or a thread. */
	struct signal_layout signal_layout; /* With is_signal_return. */
	enum go_role go_role;

	const void *note;   /* See user_frame. */
	bool is_v8_builtin; /* Set by is_in_generated_code. */

	/* The cached engine's. Either rule may be NULL. */
	bool has_rules, has_second_rule, is_guessed;
	struct rule *rule, *second_rule;
};

#define RECENT_SITE_COUNT 2048

/* Every code_site that the walk has met. A zeroed one is empty. */
struct sites {
	struct map all;
	struct map notes;         /* A struct code_notes by module. */
	struct map go_assembly;   /* By module and entry. */
	struct map go_collectors; /* By module; see go_walk.c. */
	struct recent_site {
		uint64_t key, file_offset;
		struct code_site *site;
	} recent[RECENT_SITE_COUNT]; /* Those used last, which take less time to find. */
};

struct unwind_engine {
	/* On STEP_OK, `frame` has become its caller's. Otherwise it is unchanged. */
	struct step (*step)(struct unwind_engine *engine, const struct arch *arch, struct code_site *site,
	                    const struct stack_copy *stack, struct frame_state *frame);
	/* The same by other means, when that step or its result has failed. May be NULL. */
	struct step (*retry)(struct unwind_engine *engine, const struct arch *arch, struct code_site *site,
	                     const struct stack_copy *stack, struct frame_state *frame);
	void (*free)(struct unwind_engine *engine);
	struct sites sites;
	struct probed_calls probed_calls;
	struct generated_code generated;
};

struct unwind_engine *cached_engine_new(void);
struct unwind_engine *libunwind_engine_new(void);
/* Free an engine before the modules that it has seen. */
void unwind_engine_free(struct unwind_engine *engine);
