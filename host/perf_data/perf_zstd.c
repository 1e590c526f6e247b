#include "host/perf_data/perf_zstd.h"

#include <zstd.h>

/* Each piece depends on all before it, so nothing after a damaged one can be unpacked. */
static bool give_up(struct perf_zstd *zstd)
{
	zstd->is_broken = true;
	zstd->framing.damage_count++;
	return true;
}

bool perf_zstd_take(struct perf_zstd *zstd, const struct perf_record *record, struct error *err)
{
	if (zstd->is_broken)
		return true;
	struct cursor packed = record->body;
	if (record->type == TOOL_RECORD_COMPRESSED_PADDED)
		packed = cursor_slice(&packed, cursor_le64(&packed));
	if (packed.failed)
		return give_up(zstd);
	if (!zstd->stream && !(zstd->stream = ZSTD_createDStream()))
		return error_set(err, "out of memory");
	uint8_t bytes[128 * KIB];
	ZSTD_inBuffer in = { packed.data, packed.size, 0 };
	for (bool has_more = in.size; has_more;) {
		ZSTD_outBuffer out = { bytes, sizeof(bytes), 0 };
		if (ZSTD_isError(ZSTD_decompressStream(zstd->stream, &out, &in)))
			return give_up(zstd);
		if (!perf_framing_feed(&zstd->framing, bytes, out.pos, err))
			return false;
		has_more = in.pos < in.size || out.pos == out.size;
	}
	return true;
}

void perf_zstd_free(struct perf_zstd *zstd)
{
	ZSTD_freeDStream(zstd->stream);
	perf_framing_free(&zstd->framing);
}
