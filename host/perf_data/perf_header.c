#include "host/perf_data/perf_header.h"

#include "host/perf_data/perf_tracing.h"

#define FILE_HEADER_SIZE 104
#define FEATURE_WORDS 4
#define SECTION_SIZE 16
#define BUILD_ID_SIZE 20
#define MISC_HAS_BUILD_ID_SIZE (1U << 15)
#define UPDATE_OF_NAME 2
#define MAX_STRING_SIZE (4 * KIB)

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_KERNEL_RELEASE = 4,
	FEATURE_MACHINE = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_DIRECTORY = 24,
	FEATURE_CLOCK = 29,
	FEATURE_SIMPLEPERF_FILES = 128,
	FEATURE_SIMPLEPERF_FACTS = 129,
};

bool perf_header_check(struct cursor start, bool *is_pipe, struct error *err)
{
	const uint8_t *magic = cursor_bytes(&start, 8);
	uint64_t size = cursor_le64(&start);
	if (start.failed)
		return error_set(err, "this perf.data ends inside its header");
	if (!memcmp(magic, "2ELIFREP", 8))
		return error_set(
			err, "this perf.data is from a big-endian machine, which xanalyze does not support");
	if (memcmp(magic, "PERFILE2", 8) != 0)
		return error_set(err,
		                 "this perf.data is in perf's first format, which xanalyze does not read");
	*is_pipe = size == PERF_PIPE_HEADER_SIZE;
	return *is_pipe || size >= FILE_HEADER_SIZE ||
	       error_set(err, "the header of this perf.data is damaged, and nothing can be read");
}

/* A length, and text padded to it. NULL if it is malformed. */
static const char *take_string(struct perf_header *header, struct cursor *cur)
{
	struct cursor text = cursor_slice(cur, cursor_le32(cur));
	if (text.failed)
		return NULL;
	AUTO_FREE char *copy = must_strndup((const char *)text.data, MIN_OF(text.size, MAX_STRING_SIZE));
	return intern(&header->strings, copy);
}

/* An older perf does not give the size, and pads the shorter kinds of id with zeros. */
static size_t unpadded_size(const uint8_t *id)
{
	static const uint8_t zeros[BUILD_ID_SIZE];
	for (size_t size = 0; size < BUILD_ID_SIZE; size += 8)
		if (!memcmp(id + size, zeros, BUILD_ID_SIZE - size))
			return size;
	return BUILD_ID_SIZE;
}

static bool take_build_id(struct perf_header *header, struct perf_record record)
{
	cursor_le32(&record.body); /* The pid of a guest machine. */
	const uint8_t *id = cursor_bytes(&record.body, BUILD_ID_SIZE + 4);
	const char *path = cursor_string(&record.body);
	if (record.body.failed)
		return false;
	size_t size = record.misc & MISC_HAS_BUILD_ID_SIZE ? id[BUILD_ID_SIZE] : unpadded_size(id);
	unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (!size || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return true;
	if (size > BUILD_ID_SIZE)
		return false;
	/* perf names the kernel after its vmlinux, when it finds one. */
	if (mode == PERF_RECORD_MISC_KERNEL && !strncmp(basename(path), "vmlinux", 7))
		path = "[kernel.kallsyms]";
	struct identity identity = identity_from_build_id(id, size);
	uint64_t key = key_of(intern(&header->strings, path));
	struct identity *known = map_get(&header->build_ids, key, 0);
	if (!known)
		map_put(&header->build_ids, key, 0, must_memdup(&identity, sizeof(identity)));
	else if (!identity_equal(known, &identity))
		*known = (struct identity){ 0 };
	return true;
}

struct identity perf_header_build_id(struct perf_header *header, const char *path)
{
	const struct identity *known = map_get(&header->build_ids, key_of(intern(&header->strings, path)), 0);
	return known ? *known : (struct identity){ 0 };
}

static void take_event_names(struct perf_header *header, struct cursor *cur)
{
	const struct perf_events *events = &header->events;
	uint32_t count = cursor_le32(cur), attributes_size = cursor_le32(cur);
	for (uint32_t i = 0; i < count && !cur->failed; i++) {
		cursor_bytes(cur, attributes_size);
		uint32_t id_count = cursor_le32(cur);
		const char *name = take_string(header, cur);
		struct cursor ids = cursor_array(cur, id_count, 8);
		struct perf_event *event = id_count ? map_get(&events->by_id, cursor_le64(&ids), 0) : NULL;
		if (!event && count == events->list.count)
			event = events->list.items[i];
		if (event && name)
			perf_event_rename(event, name);
	}
}

static bool take_feature(struct perf_header *header, uint64_t feature, struct cursor cur)
{
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return perf_tracing_read(cur, &header->events);
	case FEATURE_BUILD_IDS:
		while (cursor_left(&cur))
			if (!take_build_id(header, perf_record_take(&cur)))
				return false;
		break;
	case FEATURE_HOSTNAME:
		header->hostname = take_string(header, &cur);
		break;
	case FEATURE_KERNEL_RELEASE:
		header->kernel_release = take_string(header, &cur);
		break;
	case FEATURE_MACHINE:
		header->machine = take_string(header, &cur);
		break;
	case FEATURE_CPU_COUNT:
		cursor_le32(&cur); /* Those present; the next counts those online. */
		header->cpu_count = cursor_le32(&cur);
		break;
	case FEATURE_EVENT_NAMES:
		take_event_names(header, &cur);
		break;
	case FEATURE_CLOCK:
		cursor_le64(&cur); /* A version, and which clock. */
		header->clock_realtime = cursor_le64(&cur);
		header->clock_time = cursor_le64(&cur);
		break;
	case FEATURE_SIMPLEPERF_FILES:
	case FEATURE_SIMPLEPERF_FACTS:
		header->is_of_simpleperf = true;
		break;
	default:
		break;
	}
	return !cur.failed;
}

/* Takes an offset and a size from `cur`. */
static struct cursor take_section(struct cursor *cur, struct cursor file)
{
	cursor_seek(&file, cursor_le64(cur));
	uint64_t size = cursor_le64(cur);
	file.failed |= cur->failed;
	return cursor_slice(&file, size);
}

static bool take_events(struct perf_header *header, struct cursor table, uint64_t entry_size,
                        struct cursor file)
{
	if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE)
		return false;
	/* Lists that overlap could have us read the whole file for each event. */
	size_t id_bytes = 0;
	while (cursor_left(&table)) {
		struct cursor attributes = cursor_slice(&table, entry_size - SECTION_SIZE);
		struct cursor ids = take_section(&table, file);
		id_bytes += ids.size;
		if (table.failed || id_bytes > file.size ||
		    !perf_events_add(&header->events, attributes, ids))
			return false;
	}
	return header->events.list.count;
}

/* After the records comes a section for each bit that is set. */
static bool take_features(struct perf_header *header, struct cursor bits, struct cursor table,
                          struct cursor file)
{
	bool is_sound = true;
	for (uint64_t word = 0; word < FEATURE_WORDS; word++)
		for (uint64_t left = cursor_le64(&bits); left;)
			is_sound &=
				take_feature(header, word * 64 + mask_pop(&left), take_section(&table, file));
	return is_sound;
}

bool perf_header_read(struct perf_header *header, struct cursor file, struct perf_layout *layout,
                      struct error *err)
{
	struct cursor cur = file, rest = file;
	cursor_bytes(&cur, PERF_PIPE_HEADER_SIZE);
	uint64_t entry_size = cursor_le64(&cur);
	struct cursor events = take_section(&cur, file);
	cursor_seek(&rest, cursor_le64(&cur));
	uint64_t records_size = cursor_le64(&cur);
	cursor_bytes(&cur, SECTION_SIZE); /* No longer used. */
	struct cursor features = cursor_array(&cur, FEATURE_WORDS, 8), first_features = features;
	header->is_of_directory = cursor_le64(&first_features) & BIT(FEATURE_DIRECTORY);
	if (cur.failed || rest.failed || !take_events(header, events, entry_size, file))
		return error_set(
			err, "the header of this perf.data is damaged or cut short, and nothing can be read");

	*layout = (struct perf_layout){ .is_unfinished = !records_size,
		                        .is_cut_short = records_size > cursor_left(&rest) };
	bool is_whole = !layout->is_unfinished && !layout->is_cut_short;
	layout->records = cursor_slice(&rest, is_whole ? records_size : cursor_left(&rest));
	layout->has_damaged_features = is_whole && !take_features(header, features, rest, file);
	return true;
}

static bool take_event_record(struct perf_header *header, struct cursor cur)
{
	struct cursor start = cur;
	cursor_le32(&start); /* The type. */
	struct cursor attributes = cursor_slice(&cur, cursor_le32(&start) ?: PERF_ATTR_SIZE_VER0);
	return perf_events_add(&header->events, attributes, cur);
}

static bool take_event_update(struct perf_header *header, struct cursor cur)
{
	uint64_t kind = cursor_le64(&cur);
	struct perf_event *event = map_get(&header->events.by_id, cursor_le64(&cur), 0);
	if (event && kind == UPDATE_OF_NAME)
		perf_event_rename(event, cursor_string(&cur));
	return !cur.failed;
}

bool perf_header_apply(struct perf_header *header, const struct perf_record *record)
{
	struct cursor cur = record->body;
	switch (record->type) {
	case TOOL_RECORD_ATTRIBUTES:
		return take_event_record(header, cur);
	case TOOL_RECORD_TRACING_DATA:
		return take_feature(header, FEATURE_TRACING_DATA, cur);
	case TOOL_RECORD_BUILD_ID:
		return take_build_id(header, *record);
	case TOOL_RECORD_EVENT_UPDATE:
		return take_event_update(header, cur);
	case TOOL_RECORD_FEATURE: {
		uint64_t feature = cursor_le64(&cur);
		return take_feature(header, feature, cur);
	}
	default:
		return true;
	}
}

void perf_header_free(struct perf_header *header)
{
	perf_events_free(&header->events);
	map_free_with_values(&header->build_ids);
	interner_free(&header->strings);
}
