#include "host/perf_data/perf_data.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/io.h"
#include "host/perf_data/page_loader.h"
#include "host/perf_data/perf_records.h"
#include "host/perf_data/perf_zstd.h"

#define CHUNK_SIZE (256 * KIB)
#define AUTO_READER __attribute__((cleanup(reader_free)))

struct perf_reader {
	struct perf_header header;
	struct perf_layout layout;
	struct perf_framing framing;
	struct perf_zstd zstd;
	struct perf_order order;
	struct perf_records *records;
	bool is_in_memory;
	uint64_t malformed;
};

bool perf_data_has_magic(const void *bytes, size_t size)
{
	static const char *const magics[] = { "PERFILE2", "2ELIFREP", "PERFFILE", "ELIFFREP" };
	for (size_t i = 0; i < ARRAY_LEN(magics) && size >= 8; i++)
		if (!memcmp(bytes, magics[i], 8))
			return true;
	return false;
}

static bool take_record(struct perf_reader *reader, const struct perf_record *record, bool is_lasting,
                        struct error *err)
{
	if (record->type == TOOL_RECORD_ROUND_END)
		return perf_order_end_round(&reader->order, err);
	if (!perf_records_wants(record->type)) {
		reader->malformed += !perf_header_apply(&reader->header, record);
		return true;
	}
	perf_records_look_ahead(reader->records, record);
	struct perf_event *event = record->body.size ? perf_event_of(&reader->header.events, record) : NULL;
	reader->malformed += !event;
	return !event || perf_order_add(&reader->order, record, event, is_lasting, err);
}

static bool take_unpacked(void *context, const struct perf_record *record, struct error *err)
{
	return take_record(context, record, false, err);
}

static bool take_stored(void *context, const struct perf_record *record, struct error *err)
{
	struct perf_reader *reader = context;
	if (record->type == TOOL_RECORD_COMPRESSED || record->type == TOOL_RECORD_COMPRESSED_PADDED)
		return perf_zstd_take(&reader->zstd, record, err);
	return take_record(reader, record, reader->is_in_memory, err);
}

static bool take_ordered(void *context, const struct timed_record *record, struct error *err)
{
	struct perf_reader *reader = context;
	return perf_records_take(reader->records, &reader->order, record, err);
}

static bool must_wait(void *context, const struct timed_record *record)
{
	struct perf_reader *reader = context;
	return perf_records_must_wait(reader->records, record);
}

static void reader_init(struct perf_reader *reader, const struct perf_surroundings *surroundings,
                        struct entry_sink sink)
{
	reader->framing = (struct perf_framing){ .take = take_stored, .context = reader };
	reader->zstd.framing = (struct perf_framing){ .take = take_unpacked, .context = reader };
	reader->order =
		(struct perf_order){ .take = take_ordered, .must_wait = must_wait, .context = reader };
	reader->records = perf_records_new(&reader->header, surroundings, sink);
}

static void reader_free(struct perf_reader *reader)
{
	perf_records_free(reader->records);
	perf_order_free(&reader->order);
	perf_zstd_free(&reader->zstd);
	perf_framing_free(&reader->framing);
	perf_header_free(&reader->header);
}

static void describe_damage(const struct perf_reader *reader, struct buffer *out)
{
	const struct perf_layout *layout = &reader->layout;
	uint64_t places = reader->framing.damage_count + reader->zstd.framing.damage_count +
	                  reader->malformed + perf_records_malformed(reader->records);
	if (layout->is_unfinished || layout->is_cut_short)
		buffer_printf(
			out,
			"%s. Every whole record is shown, but its build ids and event formats are missing",
			layout->is_unfinished ? "perf did not finish this file"
					      : "the recording was cut short");
	else if (reader->framing.ends_inside_record || reader->zstd.framing.ends_inside_record)
		buffer_printf(out, "the recording was cut short. Every whole record is shown");
	else if (layout->has_damaged_features)
		buffer_printf(
			out,
			"the end of the file is damaged or cut short. Build ids and event names may be missing");
	if (places)
		buffer_printf(out, "%sthe records are damaged in %" PRIu64 " place%s%s",
		              out->size ? "; " : "", places, places == 1 ? "" : "s",
		              reader->zstd.is_broken ? ", and the compressed ones after that are lost" : "");
}

static bool reader_finish(struct perf_reader *reader, uint64_t size, struct recording_facts *facts,
                          struct error *err)
{
	if (!perf_framing_finish(&reader->zstd.framing, err))
		return false;
	if (!reader->header.events.list.count)
		return error_set(err, "this perf.data describes no event, and nothing can be read");
	if (!perf_order_finish(&reader->order, err) ||
	    !perf_records_finish(reader->records, &reader->order, err))
		return false;
	AUTO_BUFFER struct buffer damage = { 0 };
	describe_damage(reader, &damage);
	*facts = (struct recording_facts){ .format = "perf.data", .bytes = size, .finished = !damage.size };
	snprintf(facts->damage, sizeof(facts->damage), "%s", buffer_text(&damage));
	return true;
}

bool perf_data_read_memory(const void *bytes, size_t size, const struct perf_surroundings *surroundings,
                           struct entry_sink sink, struct recording_facts *facts, struct error *err)
{
	AUTO_READER struct perf_reader reader = { .is_in_memory = true };
	reader_init(&reader, surroundings, sink);
	struct cursor file = cursor_over(bytes, size);
	bool is_pipe = false;
	if (!perf_header_check(file, &is_pipe, err))
		return false;
	if (is_pipe) {
		cursor_bytes(&file, PERF_PIPE_HEADER_SIZE);
		reader.layout.records = file;
	} else if (!perf_header_read(&reader.header, file, &reader.layout, err)) {
		return false;
	}
	if (reader.header.is_of_directory)
		return error_set(err, PERF_DIRECTORY_ADVICE);
	return perf_framing_whole(&reader.framing, reader.layout.records, err) &&
	       reader_finish(&reader, size, facts, err);
}

/* Appends what one read gives, which is nothing at the end. */
static bool read_more(int fd, struct buffer *out, bool *at_end, struct error *err)
{
	uint8_t *room = buffer_reserve(out, CHUNK_SIZE);
	ssize_t size = room ? TEMP_FAILURE_RETRY(read(fd, room, CHUNK_SIZE)) : -1;
	if (size < 0)
		return error_errno(err, "cannot read it");
	out->size += (size_t)size;
	*at_end = !size;
	return true;
}

/* `chunk` has the start of the input. */
static bool read_stream(int fd, struct buffer *chunk, struct store *store, struct entry_sink sink,
                        struct recording_facts *facts, struct error *err)
{
	AUTO_READER struct perf_reader reader = { 0 };
	reader_init(&reader, &(struct perf_surroundings){ store, UINT64_MAX }, sink);
	uint64_t size = PERF_PIPE_HEADER_SIZE;
	buffer_consume(chunk, PERF_PIPE_HEADER_SIZE);
	for (bool at_end = false; !at_end;) {
		size += chunk->size;
		if (!perf_framing_feed(&reader.framing, chunk->data, chunk->size, err))
			return false;
		buffer_clear(chunk);
		if (!read_more(fd, chunk, &at_end, err))
			return false;
	}
	return perf_framing_finish(&reader.framing, err) && reader_finish(&reader, size, facts, err);
}

static bool read_mapped(int fd, struct store *store, struct entry_sink sink, struct recording_facts *facts,
                        struct error *err)
{
	struct stat status;
	void *bytes = fstat(fd, &status) ? MAP_FAILED
	                                 : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return error_errno(err, "cannot map it");
	const struct perf_surroundings surroundings = { store, (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
		                                                       (uint64_t)status.st_mtim.tv_nsec };
	struct page_loader loader = { bytes, .size = (size_t)status.st_size };
	page_loader_start(&loader);
	bool ok = perf_data_read_memory(bytes, (size_t)status.st_size, &surroundings, sink, facts, err);
	page_loader_stop(&loader);
	munmap(bytes, (size_t)status.st_size);
	return ok;
}

/* The file form has what is needed first at its end. */
static bool copy_to_temporary(int fd, struct buffer *chunk, int *copy, struct error *err)
{
	const char *folder = getenv("TMPDIR") ?: "/tmp";
	AUTO_FREE char *path = must_asprintf("%s/xanalyze-XXXXXX", folder);
	*copy = mkostemp(path, O_CLOEXEC);
	if (*copy >= 0)
		unlink(path);
	for (bool at_end = false; !at_end;) {
		if (*copy < 0 || !write_all(*copy, chunk->data, chunk->size))
			return error_errno(
				err, "a piped perf.data needs a copy in $TMPDIR: cannot write to %s", folder);
		buffer_clear(chunk);
		if (!read_more(fd, chunk, &at_end, err))
			return false;
	}
	return true;
}

bool perf_data_read_fd(int fd, struct cursor start, struct store *store, struct entry_sink sink,
                       struct recording_facts *facts, struct error *err)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == (off_t)start.size)
		return read_mapped(fd, store, sink, facts, err);
	AUTO_BUFFER struct buffer chunk = { 0 };
	buffer_bytes(&chunk, start.data, start.size);
	for (bool at_end = false; !at_end && chunk.size < PERF_PIPE_HEADER_SIZE;)
		if (!read_more(fd, &chunk, &at_end, err))
			return false;
	bool is_pipe = false;
	if (!perf_header_check(cursor_over(chunk.data, chunk.size), &is_pipe, err))
		return false;
	if (is_pipe)
		return read_stream(fd, &chunk, store, sink, facts, err);
	AUTO_CLOSE int copy = -1;
	return copy_to_temporary(fd, &chunk, &copy, err) && read_mapped(copy, store, sink, facts, err);
}
