/* Codes the samples of one segment, each as changes since its thread's previous one. */
#pragma once

#include "common/format/range_coder.h"
#include "common/sample.h"

struct sample_codec;

/* What both ends must agree on; the recording states it. */
struct codec_settings {
	uint8_t pc_register, sp_register; /* Perf indexes. */
	uint64_t time_unit;               /* In ns; times are rounded down to it. */
	uint64_t start_time;
};

struct sample_codec *sample_codec_new(void); /* NULL when out of memory. */
void sample_codec_free(struct sample_codec *codec);

/* Forgets everything, as each segment's start requires. */
void sample_codec_reset(struct sample_codec *codec, const struct codec_settings *settings);
/* For the encoder, after an exec or an exit. */
void sample_codec_forget_thread(struct sample_codec *codec, uint32_t tid);

/*
 * The sample's stack must be sparse. Bases take at most CODEC_BASE_MEMORY, and the least recently used make
 * room. It fails, having written nothing, only when out of memory.
 */
#define CODEC_BASE_MEMORY (512 * KIB)
bool sample_encode(struct sample_codec *codec, struct range_coder *coder, const struct sample *sample);

/* The sample is valid until the next call. NULL for bad input, after which the codec needs a reset. */
const struct sample *sample_decode(struct sample_codec *codec, struct range_coder *coder);
