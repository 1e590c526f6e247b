/* The start of an ELF core file: its segments, and the notes on its threads. Little-endian only. */
#pragma once

#include "common/cursor.h"

struct core_header {
	uint16_t machine;
	uint8_t word_size;
	uint64_t table_offset; /* Of the program headers. */
	uint32_t segment_count, entry_size;
};

#define CORE_HEADER_SIZE 64

/* False unless the bytes start a core file. */
bool core_header_read(struct cursor bytes, struct core_header *out);

struct core_segment {
	uint32_t type, flags;
	uint64_t offset, address, file_size, memory_size;
};

/* Takes one entry from the table. */
struct core_segment core_segment_read(struct cursor *table, const struct core_header *header);

/* Returns its type, or 0 for one that is not the kernel's. The cursor fails at one that is cut short. */
uint32_t core_note_read(struct cursor *notes, struct cursor *contents);

/* Where things are in NT_PRSTATUS and NT_SIGINFO. */
#define PRSTATUS_SIGNAL_OFFSET 12
#define PRSTATUS_TID_OFFSET(word_size) (16U + 2U * (word_size))
#define PRSTATUS_REGISTERS_OFFSET(word_size) (32U + 10U * (word_size))
#define SIGINFO_CODE_OFFSET 8
#define SIGINFO_DETAIL_OFFSET(word_size) (8U + (word_size))

/* From NT_SIGINFO, into a thread dump's facts. */
void core_signal_read(struct cursor contents, unsigned word_size, uint64_t *facts);
