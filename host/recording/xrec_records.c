#include "host/recording/xrec_records.h"

#include <inttypes.h>

#include "common/format/sample_codec.h"
#include "host/base/vec.h"
#include "host/recording/difference.h"
#include "host/recording/heap_record.h"

#define MAX_FILES_IN_SEGMENT (1U << 20)

struct file {
	char *path;
	struct identity identity;
};

struct xrec_records {
	struct entry_sink sink;
	bool has_preamble, has_ended;
	const struct arch *arch;
	uint8_t event_kinds[MAX_EVENTS]; /* One more than the kind, or 0. */
	uint64_t time, realtime_offset;

	struct codec_settings settings;
	struct sample_codec *codec;
	VEC(struct file) files;
	uint64_t last_symbol;
	struct heap_stream heap;
	struct cursor switches; /* They lie among the samples of the next record. */
};

struct xrec_records *xrec_records_new(struct entry_sink sink)
{
	struct xrec_records *records = must_calloc(1, sizeof(*records));
	records->sink = sink;
	return records;
}

static void forget_files(struct xrec_records *records)
{
	vec_for_each(file, &records->files)
		free(file->path);
	vec_free(&records->files);
}

void xrec_records_free(struct xrec_records *records)
{
	if (!records)
		return;
	forget_files(records);
	sample_codec_free(records->codec);
	free(records);
}

bool xrec_has_preamble(const struct xrec_records *records)
{
	return records->has_preamble;
}

bool xrec_has_ended(const struct xrec_records *records)
{
	return records->has_ended;
}

/* Delivers the entry, unless the record that it came from was malformed. */
static enum records_result deliver(struct xrec_records *records, const struct cursor *cur,
                                   const struct entry *entry, struct error *err)
{
	if (cur->failed)
		return RECORDS_MALFORMED;
	records->time = entry->time;
	return records->sink.deliver(records->sink.context, entry, err) ? RECORDS_OK : RECORDS_FAILED;
}

bool xrec_report_gap(struct xrec_records *records, struct error *err)
{
	return records->sink.deliver(records->sink.context,
	                             &(struct entry){ .kind = ENTRY_GAP, .time = records->time }, err);
}

static uint64_t read_time(const struct xrec_records *records, struct cursor *cur)
{
	uint64_t unit = records->settings.time_unit;
	return (records->settings.start_time / unit + read_difference(cur)) * unit;
}

static uint64_t read_end_address(struct cursor *cur, uint64_t start)
{
	return start + cursor_varint_max(cur, UINT64_MAX - start);
}

static enum records_result read_machine(struct xrec_records *records, struct cursor *cur, struct error *err)
{
	struct machine_info machine = { .format_version = FORMAT_VERSION };
	machine.arch_name = cursor_string(cur);
	records->arch = machine.arch = arch_by_name(machine.arch_name);
	machine.hostname = cursor_string(cur);
	machine.kernel_release = cursor_string(cur);
	machine.page_size = cursor_varint32(cur);
	machine.cpu_count = cursor_varint32(cur);
	machine.auth_mask = cursor_varint(cur);
	records->settings.pc_register = (uint8_t)cursor_varint_max(cur, MAX_REGISTERS - 1);
	records->settings.sp_register = (uint8_t)cursor_varint_max(cur, MAX_REGISTERS - 1);
	records->settings.time_unit = cursor_varint_max(cur, NS_PER_S);
	if (cursor_left(cur)) {
		machine.whole_system.cpu_count = cursor_varint32(cur);
		machine.whole_system.agent_pid = cursor_varint32(cur);
		machine.whole_system.server_pid = cursor_varint32(cur);
	}
	if (!records->settings.time_unit || cur->failed)
		return RECORDS_MALFORMED;
	machine.time_unit = records->settings.time_unit;
	records->codec = sample_codec_new();
	if (!records->codec) {
		error_format(err, ERROR_FAILED, "out of memory");
		return RECORDS_FAILED;
	}
	records->has_preamble = true;
	return deliver(records, cur, &(struct entry){ .kind = ENTRY_MACHINE, .machine = &machine }, err);
}

static enum records_result read_segment(struct xrec_records *records, struct cursor *cur, struct error *err)
{
	records->settings.start_time = cursor_varint(cur);
	uint64_t rounding = records->settings.start_time % records->settings.time_unit;
	struct entry entry = { .kind = ENTRY_SEGMENT, .time = records->settings.start_time - rounding };
	entry.segment.realtime = cursor_varint(cur) - rounding;
	records->realtime_offset = entry.segment.realtime - entry.time;
	sample_codec_reset(records->codec, &records->settings);
	forget_files(records);
	records->last_symbol = 0;
	records->has_ended = false;
	return deliver(records, cur, &entry, err);
}

static enum records_result read_event(struct xrec_records *records, struct cursor *cur, struct error *err)
{
	struct event_info event = event_info_read(cur);
	if (cur->failed)
		return RECORDS_MALFORMED;
	if (event.kind >= STORED_EVENT_KIND_COUNT) {
		error_format(err, ERROR_FAILED, "its event %s is of a kind that needs a later xanalyze",
		             event.name);
		return RECORDS_FAILED;
	}
	if (records->event_kinds[event.index])
		return RECORDS_OK;
	records->event_kinds[event.index] = (uint8_t)(event.kind + 1);
	if (event.kind == EVENT_HEAP)
		records->heap.interval = MIN_OF(event.period, UINT32_MAX);
	if (event.kind == EVENT_POLLED) {
		event.kind = EVENT_SAMPLED;
		event.frequency = event.frequency_asked;
	}
	return deliver(records, cur,
	               &(struct entry){ .kind = ENTRY_EVENT, .time = records->time, .event = &event }, err);
}

static enum records_result read_file_record(struct xrec_records *records, struct cursor *cur)
{
	const char *path = cursor_string(cur);
	size_t path_size = cur->pos;
	struct identity identity = identity_read(cur);
	if (cursor_left(cur))
		identity.fingerprint = cursor_varint32(cur);
	if (cur->failed || path_size > MAX_PATH_SIZE || records->files.count == MAX_FILES_IN_SEGMENT)
		return RECORDS_MALFORMED;
	vec_push(&records->files, (struct file){ must_strdup(path), identity });
	return RECORDS_OK;
}

struct switch_reader {
	struct cursor bytes;
	uint64_t samples_before, time;
	uint32_t pid;
};

/* Delivers the switches that come before that sample of the record. */
static enum records_result read_switches(struct xrec_records *records, struct switch_reader *reader,
                                         uint64_t sample_number, struct error *err)
{
	enum records_result result = RECORDS_OK;
	while (result == RECORDS_OK && cursor_left(&reader->bytes)) {
		struct cursor cur = reader->bytes;
		uint64_t head = cursor_varint(&cur);
		if (head >> SWITCH_KIND_BITS > sample_number - reader->samples_before)
			break;
		reader->samples_before += head >> SWITCH_KIND_BITS;
		reader->time += read_difference(&cur);
		reader->pid += (uint32_t)read_difference(&cur);
		struct entry entry = { .kind = ENTRY_SWITCH,
			               .time = reader->time * records->settings.time_unit };
		entry.change.kind = (enum switch_kind)(head & (BIT(SWITCH_KIND_BITS) - 1));
		entry.change.pid = reader->pid;
		entry.change.tid = reader->pid + (uint32_t)read_difference(&cur);
		entry.change.cpu = cursor_varint32(&cur);
		cur.failed |= entry.change.kind >= SWITCH_KIND_COUNT;
		reader->bytes = cur;
		result = deliver(records, &cur, &entry, err);
	}
	return result;
}

static enum records_result read_samples(struct xrec_records *records, struct cursor *cur, struct error *err)
{
	uint64_t count = cursor_varint(cur);
	if (cur->failed)
		return RECORDS_MALFORMED;
	struct range_coder coder = range_decoder(cur->data + cur->pos, cursor_left(cur));
	struct switch_reader switches = {
		.bytes = records->switches, .time = records->settings.start_time / records->settings.time_unit
	};
	records->switches = (struct cursor){ 0 };
	enum records_result result = read_switches(records, &switches, 0, err);
	for (uint64_t i = 0; i < count && result == RECORDS_OK; i++) {
		const struct sample *sample = sample_decode(records->codec, &coder);
		if (!sample || !records->event_kinds[sample->event])
			return RECORDS_MALFORMED;
		result = deliver(
			records, cur,
			&(struct entry){ .kind = ENTRY_SAMPLE, .time = sample->time, .sample = sample }, err);
		if (result == RECORDS_OK)
			result = read_switches(records, &switches, i + 1, err);
	}
	return result;
}

/* An item of a later release's kind ends the record. */
static enum records_result read_cpu_use(struct xrec_records *records, struct cursor *cur, struct error *err)
{
	enum records_result result = RECORDS_OK;
	for (uint64_t time = records->settings.start_time; result == RECORDS_OK && cursor_left(cur);) {
		uint32_t head = cursor_varint32(cur);
		time += read_difference(cur);
		struct entry entry = { .kind = ENTRY_CPU_USE, .time = records->time };
		struct cpu_use *use = &entry.cpu_use;
		*use = (struct cpu_use){ (enum cpu_use_kind)(head % BIT(CPU_USE_KIND_BITS)),
			                 head >> CPU_USE_KIND_BITS, .time = time };
		if (use->kind >= CPU_USE_KIND_COUNT)
			break;
		for (size_t i = 0; i < cpu_use_number_count(use->kind); i++)
			use->numbers[i] = cursor_varint32(cur);
		use->text = cpu_use_has_text(use->kind) ? cursor_string(cur) : NULL;
		result = deliver(records, cur, &entry, err);
	}
	return result;
}

static void read_mapping(const struct xrec_records *records, struct cursor *cur, struct entry *entry)
{
	entry->kind = ENTRY_MAPPING;
	entry->mapping.pid = cursor_varint32(cur);
	entry->mapping.start = cursor_varint(cur);
	entry->mapping.end = read_end_address(cur, entry->mapping.start);
	entry->mapping.file_offset = cursor_varint(cur);
	uint64_t file = cursor_varint(cur);
	if (file >= records->files.count || entry->mapping.end == entry->mapping.start) {
		cur->failed = true;
		return;
	}
	entry->mapping.path = records->files.items[file].path;
	entry->mapping.identity = records->files.items[file].identity;
}

static void read_kernel_symbol(struct xrec_records *records, struct cursor *cur, struct entry *entry)
{
	entry->kind = ENTRY_KERNEL_SYMBOL;
	entry->kernel_symbol.start = records->last_symbol += read_difference(cur);
	entry->kernel_symbol.end = read_end_address(cur, entry->kernel_symbol.start);
	entry->kernel_symbol.name = cursor_string(cur);
	entry->kernel_symbol.module = cursor_string(cur);
}

static void read_jit_symbol(struct cursor *cur, struct entry *entry)
{
	entry->kind = ENTRY_JIT_SYMBOL;
	entry->jit_symbol.pid = cursor_varint32(cur);
	entry->jit_symbol.start = cursor_varint(cur);
	entry->jit_symbol.end = read_end_address(cur, entry->jit_symbol.start);
	entry->jit_symbol.offset_in_function = cursor_varint(cur);
	entry->jit_symbol.name = cursor_string(cur);
}

static void read_task(const struct xrec_records *records, enum entry_kind kind, struct cursor *cur,
                      struct entry *entry)
{
	entry->kind = kind;
	if (kind != ENTRY_THREAD)
		entry->time = read_time(records, cur);
	entry->task.pid = cursor_varint32(cur);
	entry->task.tid = cursor_varint32(cur);
	entry->task.parent_pid = kind == ENTRY_THREAD || kind == ENTRY_FORK ? cursor_varint32(cur) : 0;
	entry->task.parent_tid = kind == ENTRY_FORK ? cursor_varint32(cur) : 0;
	entry->task.name = kind == ENTRY_FORK || kind == ENTRY_EXIT ? NULL : cursor_string(cur);
}

static void read_loss(const struct xrec_records *records, struct cursor *cur, struct entry *entry)
{
	entry->kind = ENTRY_LOSS;
	entry->time = read_time(records, cur);
	entry->loss.since = read_time(records, cur);
	uint64_t cause = cursor_varint(cur);
	/* A later release's cause still counts. */
	entry->loss.cause = cause < LOSS_CAUSE_COUNT ? (enum loss_cause)cause : LOSS_OUTPUT;
	entry->loss.count = cursor_varint(cur);
}

static void read_throttle(const struct xrec_records *records, struct cursor *cur, struct entry *entry)
{
	entry->kind = ENTRY_THROTTLE;
	entry->time = read_time(records, cur);
	entry->throttle.event = (uint32_t)cursor_varint_max(cur, MAX_EVENTS - 1);
	entry->throttle.cpu = cursor_varint32(cur);
	entry->throttle.begins = cursor_varint_max(cur, 1);
}

static enum records_result read_unknown(uint64_t type, struct error *err)
{
	if (type % 2 == 0)
		return RECORDS_OK;
	error_format(err, ERROR_FAILED, "it has records of type %" PRIu64 ", which need a later xanalyze",
	             type);
	return RECORDS_FAILED;
}

static enum records_result read_vdso(struct xrec_records *records, struct cursor *cur, struct error *err)
{
	struct cursor image = cursor_blob(cur);
	return deliver(records, cur,
	               &(struct entry){ .kind = ENTRY_VDSO,
	                                .time = records->time,
	                                .vdso = { image.data, image.size } },
	               err);
}

static enum records_result read_assistants_record(struct xrec_records *records, uint64_t type,
                                                  struct cursor *cur, struct error *err)
{
	const struct dump_source source = { records->arch, records->event_kinds, records->time,
		                            records->time + records->realtime_offset, records->sink };
	if (type == RECORD_HEAP ? !heap_record_deliver(&records->heap, &source, cur, err)
	                        : !thread_dump_deliver(&source, cur, err))
		return RECORDS_FAILED;
	return cur->failed ? RECORDS_MALFORMED : RECORDS_OK;
}

static enum records_result read_record(struct xrec_records *records, uint64_t type, struct cursor *cur,
                                       struct error *err)
{
	struct entry entry = { .time = records->time };
	switch (type) {
	case RECORD_MACHINE:
	case RECORD_SEGMENT:
		return RECORDS_MALFORMED;
	case RECORD_VDSO:
		return read_vdso(records, cur, err);
	case RECORD_EVENT:
		return read_event(records, cur, err);
	case RECORD_FILE:
		return read_file_record(records, cur);
	case RECORD_SWITCHES:
		records->switches = *cur;
		return RECORDS_OK;
	case RECORD_SAMPLES:
		return read_samples(records, cur, err);
	case RECORD_CPU_USE:
		return read_cpu_use(records, cur, err);
	case RECORD_THREAD_DUMP:
	case RECORD_HEAP:
		return read_assistants_record(records, type, cur, err);
	case RECORD_MAPPING:
		read_mapping(records, cur, &entry);
		break;
	case RECORD_KERNEL_SYMBOL:
		read_kernel_symbol(records, cur, &entry);
		break;
	case RECORD_JIT_SYMBOL:
		read_jit_symbol(cur, &entry);
		break;
	case RECORD_THREAD:
		read_task(records, ENTRY_THREAD, cur, &entry);
		break;
	case RECORD_FORK:
		read_task(records, ENTRY_FORK, cur, &entry);
		break;
	case RECORD_EXEC:
		read_task(records, ENTRY_EXEC, cur, &entry);
		break;
	case RECORD_RENAME:
		read_task(records, ENTRY_RENAME, cur, &entry);
		break;
	case RECORD_EXIT:
		read_task(records, ENTRY_EXIT, cur, &entry);
		break;
	case RECORD_LOSS:
		read_loss(records, cur, &entry);
		break;
	case RECORD_THROTTLE:
		read_throttle(records, cur, &entry);
		break;
	case RECORD_END:
		entry.kind = ENTRY_END;
		entry.time = read_time(records, cur);
		records->has_ended = !cur->failed;
		break;
	default:
		return read_unknown(type, err);
	}
	return deliver(records, cur, &entry, err);
}

static uint64_t next_record(struct cursor *contents, struct cursor *payload)
{
	uint64_t type = cursor_varint(contents);
	*payload = cursor_blob(contents);
	return type;
}

enum records_result xrec_read_preamble(struct xrec_records *records, struct cursor contents,
                                       struct error *err)
{
	struct cursor payload;
	if (next_record(&contents, &payload) != RECORD_MACHINE)
		return RECORDS_MALFORMED;
	enum records_result result = read_machine(records, &payload, err);
	while (result == RECORDS_OK && cursor_left(&contents)) {
		uint64_t type = next_record(&contents, &payload);
		if (payload.failed)
			return RECORDS_MALFORMED;
		result = type == RECORD_VDSO ? read_vdso(records, &payload, err) : read_unknown(type, err);
	}
	return result;
}

enum records_result xrec_read_block(struct xrec_records *records, struct cursor contents, bool starts_segment,
                                    struct error *err)
{
	struct cursor payload;
	enum records_result result = RECORDS_OK;
	records->switches = (struct cursor){ 0 };
	if (starts_segment)
		result = next_record(&contents, &payload) == RECORD_SEGMENT
		                 ? read_segment(records, &payload, err)
		                 : RECORDS_MALFORMED;
	while (result == RECORDS_OK && cursor_left(&contents)) {
		uint64_t type = next_record(&contents, &payload);
		result = payload.failed ? RECORDS_MALFORMED : read_record(records, type, &payload, err);
	}
	return result;
}
