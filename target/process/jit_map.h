/*
 * One process's perf map: the file in which a JIT compiler writes "START SIZE NAME" for the code that it
 * makes. Where lines overlap, the later wins. Only addresses are held; a name is read when it is wanted.
 */
#pragma once

#include <sys/stat.h>

#include "common/buffer.h"

/* Of all maps together. Past it, a map forgets its older lines. */
#define MAX_JIT_LINES 65536
/* A longer line's name is cut. */
#define JIT_LINE_SIZE 1024

struct jit_line {
	uint64_t start;
	uint32_t size; /* 0 for no line. */
	uint32_t file_offset;
};

/* A stretch of addresses that one line names, or that none does. */
struct jit_span {
	uint64_t start, end;
	struct jit_line line;
	uint32_t announced_in; /* The caller's; 0 in a new span. */
};

/* Set `fd`, which it adopts, and zero the rest. */
struct jit_map {
	int fd;
	struct stat seen;     /* The file, when it had last been read to its end. */
	uint32_t read_size;   /* Whole lines only. */
	uint64_t ending_hash; /* Of the bytes just before that. */
	bool is_in_long_line, has_forgotten;
	struct buffer lines; /* In the file's order. */
	struct buffer spans; /* Those that were looked up, by address. */
};

void jit_map_close(struct jit_map *map);

/* Reads what the file has gained, a bounded amount at a time. False while it is still behind. */
bool jit_map_update(struct jit_map *map);
/* Valid until the next call. NULL when out of memory. */
struct jit_span *jit_map_find(struct jit_map *map, uint64_t address);
/* The name, inside `text`; "" if there is no such line, or the file no longer has it. */
const char *jit_map_name(const struct jit_map *map, const struct jit_line *line, char text[JIT_LINE_SIZE]);
