/* The stack frame at a site: how far it is built, and how to reach its slots. */
#pragma once

#include "arch/calling.h"
#include "host/probe/producer.h"
#include "host/variable/object.h"

#define FRAME_CFA UINT32_MAX /* In place of a register's number. */
#define FRAME_UNKNOWN (UINT32_MAX - 1)

struct site_frame {
	const struct probed_file *file;
	const struct probe_site *site;
	const struct calling_convention *calling;
	die_list scopes;          /* The site's function or inlined call, then its blocks, outermost first. */
	Dwarf_Die unit, function; /* The function that owns the frame. `addr` is NULL without DWARF. */
	bool is_in_inlined_call;  /* One that is not among `scopes`. */
	unsigned base;            /* DW_AT_frame_base: gcc gives FRAME_CFA, and clang a register. */
	int64_t stated_size;  /* How far below the CFA that register is in the body, if DWARF says; or 0. */
	uint64_t entry, body; /* The prologue lies between them. */
	struct cursor code;   /* Standing at the site. */
	/* The code was compiled for another function, whose copy was kept. `function` is the site's own. */
	bool is_merged;
	bool has_lost_addresses; /* Then its DWARF may no longer say where the code is. */
	struct producer producer;
	bool is_go; /* By its DWARF. */
	bool is_at_entry, is_in_prologue, is_in_epilogue;
};

struct site_frame frame_open(const struct probed_file *file, const struct probe_site *site);
void frame_close(struct site_frame *frame);
#define AUTO_FRAME __attribute__((cleanup(frame_close)))

/* Why what holds for the function's body does not hold at the site, or NULL. */
const char *frame_unsettled(const struct site_frame *frame);

/*
 * The address that DWARF gives as `offset` from the CFA, or from the stack or frame pointer. `is_exact` is
 * for an entry of a location list. It is missing where the slot is not yet filled, or already released.
 */
struct formula frame_slot(const struct site_frame *frame, unsigned base, int64_t offset, bool is_exact);
/*
 * Whether the slot may still lack the argument that belongs in it. Optimized code stores an argument when it
 * likes, up to its first call or jump, and DWARF names the slot for all of the function.
 */
bool frame_slot_awaits_argument(const struct site_frame *frame, unsigned base, int64_t offset);
/* By gcc's flags; or for clang by its DWARF, which describes the calls of only such a function. */
bool frame_is_optimized(const struct site_frame *frame);
/* A slot belongs to its variable in all of the block, and holds rubbish until the declaration has run. */
bool frame_precedes_declaration(const struct site_frame *frame, Dwarf_Die *variable);
