/* Writes what a pipeline resolves as a pack, which can be read with none of the board's files. */
#pragma once

#include "host/profile/consumer.h"
#include "host/recording/pack_file.h"

struct packed_file {
	const char *origin;
	uint64_t size;
};

/* Set the first two and zero the rest. It points into the pipeline that fed it. */
struct packer {
	struct pack_writer *writer;
	bool has_several_inputs;

	uint64_t time;
	struct map module_numbers, frame_numbers;
	VEC(uint32_t) stack;
	struct map functions, source_files; /* Only to count them. */
	bool has_fields, has_registers;
	VEC(struct packed_file) files;
};

struct consumer packer_consumer(struct packer *packer);
/* After the last entry: the modules that no frame was in, and on request the files of them all. */
bool packer_add_modules(struct packer *packer, const struct overview *overview, bool with_files,
                        struct error *err);
/* Appends harmless lines that say what went in. */
void describe_pack(struct buffer *out, const struct packer *packer, const struct overview *overview);
void packer_free(struct packer *packer); /* And its writer. */
#define AUTO_PACKER __attribute__((cleanup(packer_free)))
