/*
 * The frames that host and agent exchange over ssh's stdin and stdout. They are private to one build: the
 * host runs only an agent whose checksum it knows.
 */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"

/* The agent's first words. Whatever comes before them is a login banner. */
#define LINK_MAGIC "\n<xagent link 5f3a9c>\n"

#define FRAME_MAX_SIZE (2 * MIB)
#define FILE_CHUNK_MAX_SIZE (64 * KIB)

#define RING_PARTS 16 /* Each is this share of a ring, and goes whole. */
#define MAX_SNAPSHOTS 3
#define MAX_SPOOL_PARTS 256

#define HEARTBEAT_INTERVAL (2 * NS_PER_S)
#define HOST_SILENCE_LIMIT (15 * NS_PER_S)
#define AGENT_SILENCE_LIMIT (30 * NS_PER_S)
/* How long a command has, after its signal, to say its last words. */
#define COMMAND_GRACE (2 * NS_PER_S)

enum frame_type {
	FRAME_HEARTBEAT,

	/* From the host. */
	FRAME_RECORD,     /* A plan. */
	FRAME_ADD_PROBES, /* A plan with only probes. Its events follow the recording's. */
	FRAME_STOP,       /* 1 for Ctrl-C, which a command that is still running gets too. */
	FRAME_FIND_FILE,  /* A path, and the pid or name of a process that sees it, or "". */
	FRAME_HOLD_FILE,  /* A file_request, for a file that will be opened later. */
	FRAME_OPEN_FILE,  /* A file_request. */
	FRAME_READ_FILE,  /* Offset and size, in the open file. */

	FRAME_LIST_SPOOL, /* A recording's path, and 1 to stop its writer. Gives 1 if it has one, its log, and
	                     each part's number and size. */
	FRAME_SUM_PART,   /* A listed part's index, and a size. Gives the CRC-32 of that much. */
	FRAME_READ_PART,  /* Its index, an offset and a size. Gives a chunk. */
	FRAME_REMOVE_SPOOL, /* The path that was listed. */

	FRAME_EXAMINE,   /* See common/facts.h. */
	FRAME_ASSISTANT, /* That program. See common/assistant.h. */
	FRAME_QUESTION,  /* For it. */

	/* From the agent. */
	FRAME_HELLO,   /* Its own checksum, and how many processes the OOM killer has ended. */
	FRAME_NOTICE,  /* Text for the user. */
	FRAME_ERROR,   /* Text: why the recording failed. */
	FRAME_STARTED, /* The events are open. */
	FRAME_RECORDING,
	FRAME_NEW_BUILD, /* A probed file's path in the plan, and a route to its new build. */
	FRAME_COUNTS,    /* More of the answer to QUESTION_COUNT. */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_COST,        /* Each cost_time, once the recording has ended. */
	FRAME_FINISHED,    /* The exit status to give, as child_has_ended_how has it. */
	FRAME_REPLY,       /* To FRAME_EXAMINE, FRAME_QUESTION, or a frame about a recording on the board. */
	FRAME_FILE_FOUND,  /* A file_request for it. */
	FRAME_FILE_STATUS, /* Of one to hold: its identity and size, and 1 once it is deleted. */
	FRAME_FILE_OPENED, /* Its size. */
	FRAME_FILE_CHUNK,  /* Its size, then its bytes: LZ4 if they are fewer. */
	FRAME_FILE_ERROR,  /* Text. */
};

/* In ns. */
enum cost_time {
	COST_ELAPSED,
	COST_AGENT,
	COST_SERVER, /* Of SSH; 0 if the agent found none. */
	COST_COUNT
};

struct link_frame {
	unsigned type;
	struct cursor payload;
};

void frame_write(struct buffer *out, enum frame_type type, const void *payload, size_t size);
void frame_write_number(struct buffer *out, enum frame_type type, uint64_t number);
void frame_write_text(struct buffer *out, enum frame_type type, const char *text);

enum frame_check {
	FRAME_IS_WHOLE,
	FRAME_NEEDS_MORE,
	FRAME_IS_BAD
};

/* Takes a whole frame from the cursor, which is otherwise left alone. */
enum frame_check frame_read(struct cursor *in, struct link_frame *frame);

/* These work on a non-blocking descriptor, and return false at the end of input or on an error. */
bool link_receive(int fd, struct buffer *in);
bool link_send(int fd, struct buffer *out);
