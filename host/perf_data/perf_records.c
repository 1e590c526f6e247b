#include "host/perf_data/perf_records.h"

#include <fnmatch.h>
#include <sys/mman.h>

#include "host/perf_data/perf_kernel.h"
#include "host/perf_data/perf_local.h"
#include "host/perf_data/perf_samples.h"

#define PERF_FORMAT_VERSION 2
#define MAPPING_BUILD_ID_SIZE 20
#define MISC_DROPPED_BY_FILTER (1U << 15)
#define DELETED " (deleted)"

struct perf_records {
	struct perf_header *header;
	struct perf_surroundings surroundings;
	struct entry_sink sink;
	const struct arch *arch;
	struct perf_kernel kernel;

	bool has_begun, has_local_files, has_announced_vdso;
	uint64_t start, time, last_sample_time;
	uint64_t malformed;
	uint64_t lost_in_rings, lost_by_totals;
	struct map local_identities; /* By path and inode. */
	struct map lacks_memory;     /* A bool for each thread that has begun an exec or exited. */
	struct deferred_chains deferred;
	struct perf_sample parsed;
};

struct perf_records *perf_records_new(struct perf_header *header,
                                      const struct perf_surroundings *surroundings, struct entry_sink sink)
{
	struct perf_records *records = must_calloc(1, sizeof(*records));
	records->header = header;
	records->surroundings = *surroundings;
	records->sink = sink;
	records->kernel.store = surroundings->store;
	return records;
}

void perf_records_free(struct perf_records *records)
{
	perf_kernel_free(&records->kernel);
	deferred_chains_free(&records->deferred);
	map_free_with_values(&records->local_identities);
	map_free_with_values(&records->lacks_memory);
	free(records);
}

uint64_t perf_records_malformed(const struct perf_records *records)
{
	return records->malformed;
}

static bool deliver(struct perf_records *records, struct entry entry, struct error *err)
{
	entry.time = records->time;
	return records->sink.deliver(records->sink.context, &entry, err);
}

static bool skip_malformed(struct perf_records *records)
{
	records->malformed++;
	return true;
}

static bool announce_event(struct perf_records *records, struct perf_event *event, struct error *err)
{
	event->is_announced = true;
	const struct event_info info = perf_event_describe(event);
	return deliver(records, (struct entry){ .kind = ENTRY_EVENT, .event = &info }, err);
}

static const struct arch *guess_arch(struct perf_records *records, const struct perf_order *order)
{
	vec_for_each(timed, &order->held) {
		struct perf_record record = timed_record_contents(timed);
		if (record.type == PERF_RECORD_SAMPLE &&
		    perf_sample_read(&record, timed->event, NULL, &records->deferred, &records->parsed) &&
		    perf_sample_guess_arch(&records->parsed))
			return perf_sample_guess_arch(&records->parsed);
	}
	return NULL;
}

static bool begin(struct perf_records *records, const struct perf_order *order, struct error *err)
{
	struct perf_header *header = records->header;
	records->has_begun = true;
	records->arch = header->machine ? arch_by_machine(header->machine) : guess_arch(records, order);
	const char *late_machines = records->arch ? records->arch->late_switch_machines : NULL;
	records->kernel.late_switch.happens =
		late_machines && header->machine && !fnmatch(late_machines, header->machine, 0);
	records->kernel.identity = perf_header_build_id(header, PERF_KERNEL_NAME);
	const struct machine_info machine = {
		.format_version = PERF_FORMAT_VERSION,
		.arch_name = records->arch ? records->arch->name : header->machine ?: "unknown",
		.arch = records->arch,
		.hostname = header->hostname ?: "unknown",
		.kernel_release = header->kernel_release ?: "unknown",
		.cpu_count = header->cpu_count,
		.auth_mask = records->arch ? records->arch->widest_auth_mask : 0,
		.has_chains_of_calls = header->is_of_simpleperf,
	};
	if (!deliver(records, (struct entry){ .kind = ENTRY_MACHINE, .machine = &machine }, err))
		return false;
	size_t timeless = vec_count_up_to(&order->held, time, 0);
	records->start = timeless < order->held.count ? order->held.items[timeless].time : 0;
	records->time = records->last_sample_time = records->start;
	uint64_t realtime =
		header->clock_time ? header->clock_realtime + records->start - header->clock_time : 0;
	bool ok =
		deliver(records, (struct entry){ .kind = ENTRY_SEGMENT, .segment.realtime = realtime }, err);
	vec_for_each(event, &header->events.list)
		ok = ok && (perf_event_is_dummy(*event) || announce_event(records, *event, err));
	return ok;
}

/* In exec and exit the kernel still reports user registers, but the memory that they refer to has gone. */
static void drop_stale_user_side(struct perf_records *records, const struct perf_event *event)
{
	struct sample *sample = &records->parsed.sample;
	bool *lacks_memory = map_get(&records->lacks_memory, sample->tid, 0);
	if (!lacks_memory || !(event->attr.sample_type & PERF_SAMPLE_STACK_USER))
		return;
	if (records->parsed.is_in_user_mode || sample->stack.size)
		*lacks_memory = false;
	if (*lacks_memory)
		sample->word_size = 0;
}

static bool take_sample(struct perf_records *records, const struct timed_record *timed, struct error *err)
{
	struct perf_record record = timed_record_contents(timed);
	struct sample *sample = &records->parsed.sample;
	if (!perf_sample_read(&record, timed->event, records->arch, &records->deferred, &records->parsed))
		return skip_malformed(records);
	sample->time = records->last_sample_time = records->time;
	drop_stale_user_side(records, timed->event);
	if ((!timed->event->is_announced && !announce_event(records, timed->event, err)) ||
	    !perf_kernel_announce(&records->kernel, sample, records->sink, err))
		return false;
	bool is_tracepoint = timed->event->attr.type == PERF_TYPE_TRACEPOINT;
	late_switch_drop_stack(&records->kernel.late_switch, is_tracepoint ? EVENT_TRACEPOINT : EVENT_SAMPLED,
	                       sample);
	return deliver(records, (struct entry){ .kind = ENTRY_SAMPLE, .sample = sample }, err);
}

static struct identity local_identity(struct perf_records *records, const char *path,
                                      const struct mapped_inode *inode)
{
	if (!records->surroundings.store || !inode->number)
		return (struct identity){ 0 };
	uint64_t key = key_of(intern(&records->header->strings, path));
	uint64_t version = inode->number ^ inode->generation << 32;
	struct identity *known = map_get(&records->local_identities, key, version);
	if (!known) {
		known = map_get_or_new(&records->local_identities, key, version, sizeof(*known));
		*known = perf_local_identity(records->header, path, inode, records->surroundings.written_at);
	}
	records->has_local_files |= known->kind != IDENTITY_NONE;
	return *known;
}

static bool ran_on_our_kernel(const struct perf_records *records)
{
	if (records->kernel.identity.kind != IDENTITY_NONE)
		return perf_local_runs_kernel(&records->kernel.identity);
	return records->has_local_files && perf_local_is_same_system(records->header);
}

/* Our own vDSO serves if it is of the build that is named, or the recording is from this very system. */
static bool identify_vdso(struct perf_records *records, struct mapping_entry *mapping, struct error *err)
{
	bool is_compat = records->arch && records->arch->word_size == 8 && mapping->start <= UINT32_MAX;
	if (mapping->identity.kind == IDENTITY_NONE)
		mapping->identity = perf_header_build_id(records->header, is_compat ? "[vdso32]" : "[vdso]");
	struct cursor image = perf_local_vdso();
	struct identity ours;
	if (is_compat || !records->surroundings.store || !identity_of_memory(image.data, image.size, &ours))
		return true;
	if (mapping->identity.kind == IDENTITY_NONE && ran_on_our_kernel(records))
		mapping->identity = ours;
	if (records->has_announced_vdso || !identity_equal(&ours, &mapping->identity))
		return true;
	records->has_announced_vdso = true;
	return deliver(records, (struct entry){ .kind = ENTRY_VDSO, .vdso = { image.data, image.size } },
	               err);
}

static bool is_anonymous(const char *path)
{
	static const char *const starts[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
		                              "[heap]", "[stack",    "[anon" };
	for (size_t i = 0; i < ARRAY_LEN(starts); i++)
		if (!strncmp(path, starts[i], strlen(starts[i])))
			return true;
	return !*path;
}

static bool deliver_user_mapping(struct perf_records *records, struct mapping_entry mapping,
                                 const struct mapped_inode *inode, struct error *err)
{
	if (is_anonymous(mapping.path)) {
		mapping.path = "//anon";
		mapping.file_offset = 0;
	} else if (!strcmp(mapping.path, "[vdso]")) {
		mapping.file_offset = 0;
		if (!identify_vdso(records, &mapping, err))
			return false;
	} else if (mapping.identity.kind == IDENTITY_NONE) {
		mapping.identity = perf_header_build_id(records->header, mapping.path);
		if (mapping.identity.kind == IDENTITY_NONE)
			mapping.identity = local_identity(records, mapping.path, inode);
	}
	size_t length = strlen(mapping.path), mark = strlen(DELETED);
	bool is_deleted = length > mark && !strcmp(mapping.path + length - mark, DELETED);
	AUTO_FREE char *path = must_strndup(mapping.path, is_deleted ? length - mark : length);
	mapping.path = path;
	return deliver(records, (struct entry){ .kind = ENTRY_MAPPING, .mapping = mapping }, err);
}

static void take_file_facts(struct perf_record *record, struct identity *identity, struct mapped_inode *inode)
{
	struct cursor *cur = &record->body;
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		size_t size = (uint8_t)cursor_le32(cur);
		const uint8_t *id = cursor_bytes(cur, MAPPING_BUILD_ID_SIZE);
		if (id && size && size <= MAPPING_BUILD_ID_SIZE)
			*identity = identity_from_build_id(id, size);
		return;
	}
	inode->major = cursor_le32(cur);
	inode->minor = cursor_le32(cur);
	inode->number = cursor_le64(cur);
	inode->generation = cursor_le64(cur);
}

static bool take_mapping(struct perf_records *records, const struct timed_record *timed, struct error *err)
{
	struct perf_record record = timed_record_contents(timed);
	struct cursor *cur = &record.body;
	struct mapping_entry mapping = { .pid = (uint32_t)cursor_le64(cur) };
	struct mapped_inode inode = { 0 };
	mapping.start = cursor_le64(cur);
	mapping.end = mapping.start + cursor_le64(cur);
	mapping.file_offset = cursor_le64(cur);
	uint32_t protection = 0;
	if (record.type == PERF_RECORD_MMAP2) {
		take_file_facts(&record, &mapping.identity, &inode);
		protection = (uint32_t)cursor_le64(cur);
	}
	mapping.path = cursor_string(cur);
	if (cur->failed)
		return skip_malformed(records);
	unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode == PERF_RECORD_MISC_KERNEL)
		perf_kernel_map(&records->kernel, &mapping);
	bool is_code = !(record.misc & PERF_RECORD_MISC_MMAP_DATA) && (!protection || protection & PROT_EXEC);
	return mode != PERF_RECORD_MISC_USER || !is_code || mapping.end <= mapping.start ||
	       deliver_user_mapping(records, mapping, &inode, err);
}

static bool deliver_task(struct perf_records *records, struct entry entry, struct error *err)
{
	if (entry.kind != ENTRY_THREAD && entry.kind != ENTRY_RENAME)
		*(bool *)map_get_or_new(&records->lacks_memory, entry.task.tid, 0, sizeof(bool)) =
			entry.kind != ENTRY_FORK;
	return deliver(records, entry, err);
}

static bool take_name(struct perf_records *records, const struct timed_record *timed, struct error *err)
{
	struct cursor cur = timed_record_contents(timed).body;
	struct entry entry = { .kind = timed->misc & PERF_RECORD_MISC_COMM_EXEC ? ENTRY_EXEC
		                       : timed->time                            ? ENTRY_RENAME
		                                                                : ENTRY_THREAD };
	entry.task.pid = cursor_le32(&cur);
	entry.task.tid = cursor_le32(&cur);
	entry.task.name = cursor_string(&cur);
	return cur.failed ? skip_malformed(records) : deliver_task(records, entry, err);
}

static bool take_fork_or_exit(struct perf_records *records, const struct timed_record *timed,
                              struct error *err)
{
	struct cursor cur = timed_record_contents(timed).body;
	struct entry entry = { .kind = timed->type == PERF_RECORD_FORK ? ENTRY_FORK : ENTRY_EXIT };
	entry.task.pid = cursor_le32(&cur);
	entry.task.parent_pid = cursor_le32(&cur);
	entry.task.tid = cursor_le32(&cur);
	entry.task.parent_tid = cursor_le32(&cur);
	uint64_t time = cursor_le64(&cur);
	if (cur.failed)
		return skip_malformed(records);
	/* perf makes up a fork for each thread that already runs. Its mappings are not its parent's. */
	bool is_made_up = entry.kind == ENTRY_FORK && (!time || timed->misc & PERF_RECORD_MISC_FORK_EXEC);
	return is_made_up || deliver_task(records, entry, err);
}

static bool deliver_loss(struct perf_records *records, uint64_t count, uint64_t since, struct error *err)
{
	const struct entry entry = { .kind = ENTRY_LOSS,
		                     .loss = { LOSS_SAMPLE_RING, count, MIN_OF(since, records->time) } };
	return !count || deliver(records, entry, err);
}

static bool take_loss(struct perf_records *records, const struct timed_record *timed, struct error *err)
{
	struct cursor cur = timed_record_contents(timed).body;
	if (timed->type == PERF_RECORD_LOST)
		cursor_le64(&cur); /* The event's id. */
	uint64_t count = cursor_le64(&cur);
	if (cur.failed)
		return skip_malformed(records);
	if (timed->type == PERF_RECORD_LOST) {
		records->lost_in_rings += count;
	} else if (timed->misc & MISC_DROPPED_BY_FILTER) {
		return true;
	} else if (!timed->time) {
		/* At its end perf adds each event's total, most of which the rings have reported already. */
		records->lost_by_totals += count;
		return true;
	}
	return deliver_loss(records, count, records->last_sample_time, err);
}

static bool take_throttle(struct perf_records *records, const struct timed_record *timed, struct error *err)
{
	const struct entry entry = {
		.kind = ENTRY_THROTTLE,
		.throttle = { timed->event->index, UNKNOWN_CPU, timed->type == PERF_RECORD_THROTTLE },
	};
	return deliver(records, entry, err);
}

/* Code that the kernel generates, such as a BPF program. */
static bool take_kernel_symbol(struct perf_records *records, const struct timed_record *timed,
                               struct error *err)
{
	struct cursor cur = timed_record_contents(timed).body;
	struct entry entry = { .kind = ENTRY_KERNEL_SYMBOL };
	entry.kernel_symbol.start = cursor_le64(&cur);
	entry.kernel_symbol.end = entry.kernel_symbol.start + cursor_le32(&cur);
	entry.kernel_symbol.module = cursor_uint(&cur, 2) == PERF_RECORD_KSYMBOL_TYPE_BPF ? "bpf" : "";
	bool is_removal = cursor_uint(&cur, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	entry.kernel_symbol.name = cursor_string(&cur);
	return cur.failed ? skip_malformed(records) : is_removal || deliver(records, entry, err);
}

/* Every sample that needs it has now been taken. */
static bool take_deferred_chain(struct perf_records *records, const struct timed_record *timed,
                                struct error *err)
{
	(void)err;
	deferred_chains_remove(&records->deferred, timed_record_contents(timed).body);
	return true;
}

void perf_records_look_ahead(struct perf_records *records, const struct perf_record *record)
{
	if (record->type == RECORD_DEFERRED_CHAIN && !deferred_chains_add(&records->deferred, record->body))
		skip_malformed(records);
}

bool perf_records_must_wait(struct perf_records *records, const struct timed_record *timed)
{
	if (timed->type != PERF_RECORD_SAMPLE || !perf_event_defers_chains(&timed->event->attr))
		return false;
	struct perf_record record = timed_record_contents(timed);
	return perf_sample_read(&record, timed->event, NULL, &records->deferred, &records->parsed) &&
	       records->parsed.lacks_deferred_chain;
}

static bool (*const handlers[])(struct perf_records *, const struct timed_record *, struct error *) = {
	[PERF_RECORD_SAMPLE] = take_sample,
	[PERF_RECORD_MMAP] = take_mapping,
	[PERF_RECORD_MMAP2] = take_mapping,
	[PERF_RECORD_COMM] = take_name,
	[PERF_RECORD_FORK] = take_fork_or_exit,
	[PERF_RECORD_EXIT] = take_fork_or_exit,
	[PERF_RECORD_LOST] = take_loss,
	[PERF_RECORD_LOST_SAMPLES] = take_loss,
	[PERF_RECORD_THROTTLE] = take_throttle,
	[PERF_RECORD_UNTHROTTLE] = take_throttle,
	[PERF_RECORD_KSYMBOL] = take_kernel_symbol,
	[RECORD_DEFERRED_CHAIN] = take_deferred_chain,
};

bool perf_records_wants(uint32_t type)
{
	return type < ARRAY_LEN(handlers) && handlers[type];
}

bool perf_records_take(struct perf_records *records, const struct perf_order *order,
                       const struct timed_record *record, struct error *err)
{
	if (!records->has_begun && !begin(records, order, err))
		return false;
	if (record->time)
		records->time = MAX_OF(record->time, records->start);
	return handlers[record->type](records, record, err);
}

bool perf_records_finish(struct perf_records *records, const struct perf_order *order, struct error *err)
{
	uint64_t unreported =
		records->lost_by_totals - MIN_OF(records->lost_in_rings, records->lost_by_totals);
	return (records->has_begun || begin(records, order, err)) &&
	       deliver_loss(records, unreported, records->start, err);
}
