#include "common/format/writer.h"

#include "common/format/sample_codec.h"

#define BLOCK_TARGET_SIZE (32 * KIB)

struct writer {
	struct block_sink sink;
	struct block_header header; /* The next block's. */
	struct buffer records, payload, block;
	bool failed;

	struct codec_settings settings;
	struct sample_codec *codec;
	struct range_coder coder;
	struct buffer run; /* Samples that are coded, but not yet a record. */
	size_t run_count;
	struct buffer switches; /* Those among the run's samples. Ending the run at each would cost more than
	                           they do. */
	size_t samples_at_switch;
	uint64_t switch_time;
	uint32_t switch_pid;
	struct buffer cpu_uses; /* They are in no order with other records, and end the block. */
	uint64_t cpu_use_time;

	uint32_t file_count;
	uint64_t last_symbol;
};

static void append_record_from(struct writer *writer, enum record_type type, struct buffer *payload)
{
	buffer_varint(&writer->records, type);
	buffer_blob(&writer->records, payload->data, payload->size);
	writer->failed |= payload->failed;
	buffer_clear(payload);
}

static void append_record(struct writer *writer, enum record_type type)
{
	append_record_from(writer, type, &writer->payload);
}

static void end_run(struct writer *writer)
{
	if (!writer->run_count && !writer->switches.size)
		return;
	if (writer->switches.size)
		append_record_from(writer, RECORD_SWITCHES, &writer->switches);
	if (writer->run_count)
		range_encoder_finish(&writer->coder);
	buffer_varint(&writer->payload, writer->run_count);
	buffer_bytes(&writer->payload, writer->run.data, writer->run.size);
	append_record(writer, RECORD_SAMPLES);
	writer->failed |= writer->run.failed;
	buffer_clear(&writer->run);
	writer->run_count = 0;
}

void writer_flush(struct writer *writer)
{
	end_run(writer);
	if (writer->cpu_uses.size)
		append_record_from(writer, RECORD_CPU_USE, &writer->cpu_uses);
	if (!writer->records.size)
		return;
	writer->header.size = (uint32_t)writer->records.size;
	block_write(&writer->block, writer->header, writer->records.data);
	writer->failed |= writer->records.failed || writer->block.failed;
	if (!writer->failed)
		writer->sink.write(writer->sink.context, writer->header.kind, writer->block.data,
		                   writer->block.size);
	writer->header.sequence++;
	writer->header.kind = BLOCK_CONTINUES_SEGMENT;
	buffer_clear(&writer->records);
	buffer_clear(&writer->block);
}

static void flush_if_large(struct writer *writer)
{
	if (writer->records.size + writer->run.size + writer->switches.size + writer->cpu_uses.size >=
	    BLOCK_TARGET_SIZE)
		writer_flush(writer);
}

/* Starts a record that must come after the samples so far. An announcement may overtake them, and save bytes.
 */
static struct buffer *begin_in_order(struct writer *writer)
{
	end_run(writer);
	return &writer->payload;
}

static void finish_record(struct writer *writer, enum record_type type)
{
	append_record(writer, type);
	flush_if_large(writer);
}

static void put_difference(struct buffer *out, uint64_t difference)
{
	buffer_varint(out, difference << 1 ^ -(difference >> 63));
}

static void put_time(struct writer *writer, uint64_t time)
{
	uint64_t unit = writer->settings.time_unit;
	put_difference(&writer->payload, time / unit - writer->settings.start_time / unit);
}

static void write_preamble(struct writer *writer, const struct preamble *preamble)
{
	struct buffer *out = &writer->payload;
	writer->header.kind = BLOCK_PREAMBLE;
	buffer_string(out, preamble->arch_name);
	buffer_string(out, preamble->hostname);
	buffer_string(out, preamble->kernel_release);
	buffer_varint(out, preamble->page_size);
	buffer_varint(out, preamble->cpu_count);
	buffer_varint(out, preamble->auth_mask);
	buffer_varint(out, preamble->pc_register);
	buffer_varint(out, preamble->sp_register);
	buffer_varint(out, preamble->time_unit);
	if (preamble->whole_system.cpu_count) {
		buffer_varint(out, preamble->whole_system.cpu_count);
		buffer_varint(out, preamble->whole_system.agent_pid);
		buffer_varint(out, preamble->whole_system.server_pid);
	}
	append_record(writer, RECORD_MACHINE);
	if (preamble->vdso)
		writer_vdso(writer, preamble->vdso, preamble->vdso_size);
	writer_flush(writer);
}

struct writer *writer_new(const struct preamble *preamble, struct block_sink sink)
{
	struct writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		return NULL;
	writer->sink = sink;
	writer->header =
		(struct block_header){ .version = FORMAT_VERSION, .recording_id = preamble->recording_id };
	writer->settings = (struct codec_settings){
		.pc_register = preamble->pc_register,
		.sp_register = preamble->sp_register,
		.time_unit = preamble->time_unit,
	};
	writer->codec = sample_codec_new();
	if (!writer->codec) {
		writer_free(writer);
		return NULL;
	}
	write_preamble(writer, preamble);
	write_preamble(writer, preamble);
	return writer;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	sample_codec_free(writer->codec);
	buffer_free(&writer->records);
	buffer_free(&writer->payload);
	buffer_free(&writer->block);
	buffer_free(&writer->run);
	buffer_free(&writer->switches);
	buffer_free(&writer->cpu_uses);
	free(writer);
}

bool writer_failed(const struct writer *writer)
{
	return writer->failed;
}

void writer_begin_segment(struct writer *writer, uint64_t time, uint64_t realtime)
{
	writer_flush(writer);
	writer->header.kind = BLOCK_STARTS_SEGMENT;
	writer->settings.start_time = time;
	writer->file_count = 0;
	writer->last_symbol = 0;
	sample_codec_reset(writer->codec, &writer->settings);
	buffer_varint(&writer->payload, time);
	buffer_varint(&writer->payload, realtime);
	finish_record(writer, RECORD_SEGMENT);
}

void writer_event(struct writer *writer, const struct event_info *event)
{
	event_info_write(&writer->payload, event);
	finish_record(writer, RECORD_EVENT);
}

void writer_vdso(struct writer *writer, const uint8_t *image, size_t size)
{
	buffer_blob(&writer->payload, image, size);
	finish_record(writer, RECORD_VDSO);
}

uint32_t writer_file(struct writer *writer, const char *path, const struct identity *identity)
{
	buffer_string(&writer->payload, path);
	identity_write(&writer->payload, identity);
	if (identity->fingerprint)
		buffer_varint(&writer->payload, identity->fingerprint);
	finish_record(writer, RECORD_FILE);
	return writer->file_count++;
}

void writer_mapping(struct writer *writer, uint32_t pid, uint64_t start, uint64_t end, uint64_t file_offset,
                    uint32_t file)
{
	struct buffer *out = begin_in_order(writer);
	buffer_varint(out, pid);
	buffer_varint(out, start);
	buffer_varint(out, end - start);
	buffer_varint(out, file_offset);
	buffer_varint(out, file);
	finish_record(writer, RECORD_MAPPING);
}

void writer_kernel_symbol(struct writer *writer, uint64_t start, uint64_t end, const char *name,
                          const char *module)
{
	struct buffer *out = &writer->payload;
	put_difference(out, start - writer->last_symbol);
	buffer_varint(out, end - start);
	buffer_string(out, name);
	buffer_string(out, module);
	writer->last_symbol = start;
	finish_record(writer, RECORD_KERNEL_SYMBOL);
}

void writer_jit_symbol(struct writer *writer, uint32_t pid, uint64_t start, uint64_t end,
                       uint64_t offset_in_function, const char *name)
{
	struct buffer *out = begin_in_order(writer);
	buffer_varint(out, pid);
	buffer_varint(out, start);
	buffer_varint(out, end - start);
	buffer_varint(out, offset_in_function);
	buffer_string(out, name);
	finish_record(writer, RECORD_JIT_SYMBOL);
}

void writer_task(struct writer *writer, enum record_type type, const struct task_record *task)
{
	struct buffer *out = begin_in_order(writer);
	if (type != RECORD_THREAD)
		put_time(writer, task->time);
	buffer_varint(out, task->pid);
	buffer_varint(out, task->tid);
	if (type == RECORD_THREAD || type == RECORD_FORK)
		buffer_varint(out, task->parent_pid);
	if (type == RECORD_FORK)
		buffer_varint(out, task->parent_tid);
	else if (type != RECORD_EXIT)
		buffer_string(out, task->name);
	if (type != RECORD_THREAD && type != RECORD_RENAME)
		sample_codec_forget_thread(writer->codec, task->tid);
	finish_record(writer, type);
}

bool writer_sample(struct writer *writer, const struct sample *sample)
{
	if (!writer->run_count)
		writer->coder = range_encoder(&writer->run);
	if (!sample_encode(writer->codec, &writer->coder, sample))
		return false;
	writer->run_count++;
	flush_if_large(writer);
	return true;
}

void writer_switch(struct writer *writer, uint64_t time, const struct switch_record *change)
{
	struct buffer *out = &writer->switches;
	uint64_t unit = writer->settings.time_unit;
	if (!out->size) {
		writer->samples_at_switch = writer->switch_pid = 0;
		writer->switch_time = writer->settings.start_time / unit;
	}
	buffer_varint(out,
	              (writer->run_count - writer->samples_at_switch) << SWITCH_KIND_BITS | change->kind);
	put_difference(out, time / unit - writer->switch_time);
	put_difference(out, (uint64_t)change->pid - writer->switch_pid);
	put_difference(out, (uint64_t)change->tid - change->pid);
	buffer_varint(out, change->cpu);
	writer->samples_at_switch = writer->run_count;
	writer->switch_time = time / unit;
	writer->switch_pid = change->pid;
	flush_if_large(writer);
}

void writer_cpu_use(struct writer *writer, const struct cpu_use *use)
{
	struct buffer *out = &writer->cpu_uses;
	if (!out->size)
		writer->cpu_use_time = writer->settings.start_time;
	buffer_varint(out, use->cpu << CPU_USE_KIND_BITS | use->kind);
	put_difference(out, use->time - writer->cpu_use_time);
	writer->cpu_use_time = use->time;
	for (size_t i = 0; i < cpu_use_number_count(use->kind); i++)
		buffer_varint(out, use->numbers[i]);
	if (cpu_use_has_text(use->kind))
		buffer_string(out, use->text);
	flush_if_large(writer);
}

void writer_record(struct writer *writer, enum record_type type, const struct cursor *fields)
{
	buffer_bytes(begin_in_order(writer), fields->data, fields->size);
	finish_record(writer, type);
}

void writer_loss(struct writer *writer, uint64_t since, uint64_t time, enum loss_cause cause, uint64_t count)
{
	struct buffer *out = begin_in_order(writer);
	put_time(writer, time);
	put_time(writer, since);
	buffer_varint(out, cause);
	buffer_varint(out, count);
	finish_record(writer, RECORD_LOSS);
}

void writer_throttle(struct writer *writer, uint64_t time, uint32_t event, uint32_t cpu, bool begins)
{
	struct buffer *out = begin_in_order(writer);
	put_time(writer, time);
	buffer_varint(out, event);
	buffer_varint(out, cpu);
	buffer_varint(out, begins);
	finish_record(writer, RECORD_THROTTLE);
}

void writer_end(struct writer *writer, uint64_t time)
{
	begin_in_order(writer);
	put_time(writer, time);
	append_record(writer, RECORD_END);
	writer_flush(writer);
}
