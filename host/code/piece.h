/*
 * A piece is all the code that must belong to a function if one place does: what that place leads to without
 * passing a call, a switch, or a jump that may be a tail call. It is claimed whole, or not at all.
 */
#pragma once

#include "host/code/frame_tracker.h"
#include "host/code/sheet.h"

/* Why a place may belong to the function. At one address, the surer comes first. */
enum lead_kind {
	LEAD_START,
	LEAD_BRANCH, /* A conditional jump forward, with no frame. */
	LEAD_JUMP,   /* Any other jump forward with no frame. */
	LEAD_CASE,   /* Of a switch. One that cannot happen may point past the function. */
	LEAD_AFTER_CALL,
	LEAD_GAP, /* Nothing leads there, but a jump that could not be followed may. */
};

struct lead {
	uint64_t address;
	uint64_t callee; /* After a direct call. */
	enum lead_kind kind;
	struct frame_tracker frame;
};

typedef VEC(struct lead) lead_list;

/* The function that pieces are tried for. */
struct piece_bounds {
	struct sheet *sheet;
	struct frame_convention convention;
	uint8_t mode;
	uint64_t start, limit;
};

enum piece_verdict {
	PIECE_FITS,
	PIECE_MISFITS, /* It is data, or another function's code. */
	PIECE_NEEDS_OTHER_BASIS,
	PIECE_READS_CODE, /* It shows that what was taken for an instruction of the function is data. */
};

/* Zero it once, use it for many pieces, and then release it. */
struct code_piece {
	struct piece_facts {
		uint64_t end;   /* Of its last instruction. */
		uint64_t reach; /* Of the function at least, by the literals, cases and pieces that it refers
		                   to. */
		uint64_t misread;   /* With PIECE_READS_CODE. */
		bool joins;         /* An earlier piece. */
		bool branches_back; /* To before its lead. */
		uint64_t tail_call; /* The target of one, or 0. */
		bool returns, saves_link;
		bool has_bare_jump; /* One with no frame. */
		bool needs_frame;   /* It calls, or changes a preserved register, and saves nothing itself. */
		uint16_t lost;      /* As in struct frame_tracker. */
	} facts;
	lead_list leads;      /* That it has found. */
	lead_list open_jumps; /* Those that could not be followed. */
	lead_list routes;     /* Used only while it is followed. */
};

/* Claims the piece if it fits. */
enum piece_verdict piece_try(struct code_piece *piece, const struct piece_bounds *bounds,
                             const struct lead *lead);
void piece_release(struct code_piece *piece);
