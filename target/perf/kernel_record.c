#include "target/perf/kernel_record.h"

#include <string.h>

#include "arch/agent.h"
#include "target/base/small_libc.h"

#define KERNEL_BUILD_ID_SIZE 20

/* The kernel's byte order is ours, so the fixed parts of a record are copied whole. */
struct thread_and_time {
	uint32_t pid, tid;
	uint64_t time;
};

struct sample_start {
	uint64_t event_id, ip;
	struct thread_and_time when;
};

struct trailer {
	struct thread_and_time when;
	uint64_t event_id;
};

struct mapping_start {
	uint32_t pid, tid;
	uint64_t start, size, file_offset;
	union {
		/* The device differs from stat's on overlays and btrfs, and /proc gives no generation. */
		struct {
			uint64_t device, inode, generation;
		};
		struct {
			uint8_t id_size, reserved[3], id[KERNEL_BUILD_ID_SIZE];
		};
	};
	uint32_t protection, flags;
};

__attribute__((always_inline)) static inline bool take_copy(struct cursor *cur, void *out, size_t size)
{
	const uint8_t *bytes = cursor_bytes(cur, size);
	if (bytes)
		memcpy(out, bytes, size);
	return bytes;
}

__attribute__((always_inline)) static inline uint64_t u64_at(const uint8_t *bytes)
{
	uint64_t value;
	memcpy(&value, __builtin_assume_aligned(bytes, sizeof(long)), sizeof(value));
	return value;
}

static uint64_t take_u64(struct cursor *cur)
{
	const uint8_t *bytes = cursor_bytes(cur, 8);
	return bytes ? u64_at(bytes) : 0;
}

bool kernel_record_read(struct cursor bytes, struct kernel_record *record)
{
	struct perf_event_header header;
	struct trailer trailer;
	if (!take_copy(&bytes, &header, sizeof(header)))
		return false;
	if (header.type == PERF_RECORD_SAMPLE) {
		struct sample_start start;
		if (!take_copy(&bytes, &start, sizeof(start)))
			return false;
		trailer = (struct trailer){ start.when, start.event_id };
		record->ip = start.ip;
		record->body = cursor_slice(&bytes, cursor_left(&bytes));
	} else {
		record->body = cursor_slice(&bytes, (uint64_t)cursor_left(&bytes) - sizeof(trailer));
		if (!take_copy(&bytes, &trailer, sizeof(trailer)))
			return false;
	}
	record->type = header.type;
	record->misc = header.misc;
	record->event_id = trailer.event_id;
	record->pid = trailer.when.pid;
	record->tid = trailer.when.tid;
	record->time = trailer.when.time;
	return true;
}

static size_t take_kernel_frames(struct cursor *cur, uint64_t frames[MAX_KERNEL_FRAMES])
{
	size_t count = 0;
	uint64_t listed = take_u64(cur);
	const uint8_t *next = cursor_bytes(cur, 8 * MIN_OF(listed, UINT32_MAX));
	for (size_t left = next ? (size_t)listed : 0; left; left--, next += 8) {
		uint64_t address = u64_at(next);
		if (address && address < (uint64_t)PERF_CONTEXT_MAX && count < MAX_KERNEL_FRAMES)
			frames[count++] = address;
	}
	return count;
}

/* Returns the word size of the code that was running, or 0 if it had no such registers. */
static uint8_t take_registers(struct cursor *cur, uint64_t mask, struct register_set *regs)
{
	uint64_t abi = take_u64(cur);
	regs->present = abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : mask;
	uint64_t width = abi == PERF_SAMPLE_REGS_ABI_32 ? UINT32_MAX : UINT64_MAX;
	for (uint64_t left = regs->present; left;)
		regs->values[mask_pop(&left)] = take_u64(cur) & width;
	return abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
}

static void take_stack(struct cursor *cur, struct stack_copy *stack)
{
	uint64_t reserved = take_u64(cur);
	stack->bytes = cursor_bytes(cur, reserved);
	uint64_t copied = reserved ? take_u64(cur) : 0;
	stack->size = (uint32_t)MIN_OF(copied, reserved);
	stack->hit_size_limit = reserved && copied == reserved;
}

bool kernel_record_sample(struct kernel_record *record, const struct perf_event_attr *attr,
                          struct sample *sample, uint64_t frames[MAX_KERNEL_FRAMES])
{
	struct cursor *cur = &record->body;
	uint64_t has = attr->sample_type;
	sample->pid = record->pid;
	sample->tid = record->tid;
	sample->time = record->time;
	sample->period = has & PERF_SAMPLE_PERIOD ? take_u64(cur) : attr->sample_period;

	sample->kernel_frames = frames;
	sample->kernel_frame_count = has & PERF_SAMPLE_CALLCHAIN ? take_kernel_frames(cur, frames) : 0;
	if (!sample->kernel_frame_count &&
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		frames[sample->kernel_frame_count++] = record->ip;

	uint64_t fields_size = has & PERF_SAMPLE_RAW ? cursor_uint(cur, 4) : 0;
	sample->fields = cursor_bytes(cur, fields_size);
	sample->fields_size = (size_t)MIN_OF(fields_size, MAX_FIELDS_SIZE);

	if (!(has & PERF_SAMPLE_REGS_USER))
		return !cur->failed;
	sample->word_size = take_registers(cur, attr->sample_regs_user, &sample->user_regs);
	sample->user_pc = sample->user_regs.values[agent_registers->pc];
	sample->stack = (struct stack_copy){ .start = sample->user_regs.values[agent_registers->sp] };
	if (has & PERF_SAMPLE_STACK_USER)
		take_stack(cur, &sample->stack);

	sample->intr_regs.present = 0;
	if (has & PERF_SAMPLE_REGS_INTR)
		take_registers(cur, attr->sample_regs_intr, &sample->intr_regs);
	return !cur->failed;
}

uint64_t sample_field(const struct sample *sample, size_t offset, size_t size)
{
	struct cursor fields = cursor_over(sample->fields, sample->fields_size);
	cursor_seek(&fields, offset);
	return cursor_uint(&fields, size);
}

/* The field has the string's offset in 16 bits, and then its size. */
const char *sample_string_field(const struct sample *sample, size_t offset)
{
	struct cursor fields = cursor_over(sample->fields, sample->fields_size);
	cursor_seek(&fields, sample_field(sample, offset, 2));
	struct cursor text = cursor_slice(&fields, sample_field(sample, offset + 2, 2));
	return cursor_string(&text);
}

__attribute__((cold)) bool kernel_record_mapping(struct kernel_record *record, struct mapping_report *mapping,
                                                 char *path, size_t path_size)
{
	struct mapping_start fixed;
	if (!take_copy(&record->body, &fixed, sizeof(fixed)))
		return false;
	*mapping = (struct mapping_report){ .start = fixed.start, .end = fixed.start + fixed.size };
	if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
		return true;
	if (record->misc & MAPPING_MISC_BUILD_ID)
		mapping->identity = identity_from_build_id(
			fixed.id, fixed.id_size <= sizeof(fixed.id) ? fixed.id_size : 0);
	else
		mapping->inode = fixed.inode;
	/* Without a file, the kernel puts the address here. */
	if (mapping->inode || mapping->identity.size)
		mapping->file_offset = fixed.file_offset;
	copy_text(path, path_size, cursor_string(&record->body));
	mapping->path = tidy_mapping_path(path);
	return !record->body.failed;
}
