#include "target/dump/thread_dump.h"

#include <inttypes.h>
#include <string.h>

#include "arch/agent.h"
#include "common/checksum.h"
#include "common/io.h"
#include "common/signal_stack.h"
#include "target/base/text_file.h"
#include "target/process/vdso.h"
#include "target/record/reduce.h"

void dump_take_registers(struct thread_dump *dump, const struct process_view *view, struct cursor bytes)
{
	const struct register_table *table = view->registers;
	for (unsigned i = 0; i < table->saved.count; i++)
		register_set_value(&dump->saved, i, cursor_uint(&bytes, table->word_size));
	if (bytes.failed)
		dump->saved.present = 0;
	else if (table->saved.status)
		dump->facts[DUMP_STATUS_REGISTER] = dump->saved.values[table->saved.status];
}

uint64_t dump_register(const struct thread_dump *dump, const struct process_view *view, unsigned perf_index)
{
	return dump->saved.values[saved_word_of(view->registers, perf_index)];
}

void dump_copy_stacks(struct thread_dump *dump, const struct process_view *view, uint32_t limit)
{
	static _Alignas(long) uint8_t bytes[MAX_DUMPED_STACKS][MAX_STACK_SIZE];
	const struct register_table *table = view->registers;
	limit = MIN_OF(limit, MAX_STACK_SIZE);
	dump->stacks[1].size = 0;
	dump->facts[DUMP_STACK_BOTTOM] = view_copy_stack(view, dump_register(dump, view, table->sp), bytes[0],
	                                                 limit, &dump->stacks[0]);
	uint64_t sp =
		find_interrupted_sp(&dump->stacks[0], table->word_size, table->saved.interrupted_sp_distance);
	if (sp)
		view_copy_stack(view, sp, bytes[1], limit, &dump->stacks[1]);
}

#define ODD_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

struct classifying {
	const struct thread_dump *dump;
	const struct process_view *view;
	bool keeps_all;
	uint64_t address_bits, hash;
};

static bool note_if_code(struct classifying *how, uint64_t address)
{
	struct viewed_mapping *mapping = view_mapping_from(how->view, address);
	if (!mapping || !mapping->is_code || address < mapping->start)
		return false;
	mapping->is_wanted = true;
	how->hash =
		((how->hash ^ mapping->inode) * ODD_MULTIPLIER ^ (address - mapping->start)) * ODD_MULTIPLIER;
	how->hash ^= how->hash >> 32;
	return true;
}

/* The rule is that of target/record/reduce.h. */
static bool may_leave(struct classifying *how, uint64_t *value)
{
	uint64_t address = *value & how->address_bits;
	bool is_address = note_if_code(how, address);
	for (const struct stack_copy *stack = how->dump->stacks;
	     stack < how->dump->stacks + MAX_DUMPED_STACKS; stack++)
		is_address |= stack->size && address + STACK_WINDOW_BELOW - stack->start <=
		                                     STACK_WINDOW_BELOW + STACK_WINDOW_ABOVE;
	if (!how->keeps_all)
		*value = address;
	return is_address || how->keeps_all;
}

static void write_registers(struct buffer *out, struct classifying *how)
{
	const struct register_table *table = how->view->registers;
	struct register_set saved = how->dump->saved;
	uint64_t always = BIT(saved_word_of(table, table->pc)) | BIT(saved_word_of(table, table->sp));
	for (uint64_t left = saved.present; left;) {
		unsigned index = mask_pop(&left);
		uint64_t value = saved.values[index];
		if (may_leave(how, &value) && !(always & BIT(index)))
			saved.values[index] = value;
		else if (!(always & BIT(index)))
			saved.present &= ~BIT(index);
	}
	buffer_varint(out, saved.present);
	for (uint64_t left = saved.present; left;)
		buffer_varint(out, saved.values[mask_pop(&left)]);
}

static uint64_t folded(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

/* Most words are data. Returns the index of the next that might leave, or the count. */
static size_t next_candidate(const struct classifying *how, const struct stack_copy *stack, size_t index,
                             size_t count)
{
	if (how->keeps_all || how->view->registers->word_size != sizeof(long) || how->dump->stacks[1].size)
		return index;
	const unsigned long *words = __builtin_assume_aligned(stack->bytes, sizeof(long)),
			    bits = (unsigned long)how->address_bits;
	const unsigned long code = (unsigned long)how->view->code_start,
			    code_size = (unsigned long)how->view->code_end - code;
	const unsigned long window = (unsigned long)(stack->start - STACK_WINDOW_BELOW);
	while (index < count && (words[index] & bits) - code >= code_size &&
	       (words[index] & bits) - window > STACK_WINDOW_BELOW + STACK_WINDOW_ABOVE)
		index++;
	return index;
}

static uint8_t *put_varint(uint8_t *next, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8_t)(value | 0x80);
	*next = (uint8_t)value;
	return next + 1;
}

/* A recursion's frames come out as equal bytes, which LZ4 then removes. */
static void write_stack(struct buffer *out, struct classifying *how, const struct stack_copy *stack)
{
	const uint64_t near = 2 * STACK_WINDOW_ABOVE;
	size_t size = how->view->registers->word_size;
	const size_t count = stack->size / size;
	static uint8_t words[2 * MAX_STACK_SIZE]; /* A word of 4 bytes takes at most 8. */
	uint8_t *end = words;
	uint64_t last_far = 0;
	for (size_t i = 0, next = 0; (i = next_candidate(how, stack, i, count)) < count; i++) {
		uint64_t value = copied_word(stack, i, size), address = stack->start + i * size;
		if (!may_leave(how, &value))
			continue;
		enum word_base base = BASE_LAST_FAR_VALUE;
		uint64_t coded = folded(value - last_far);
		if (folded(value) < near) {
			base = BASE_ZERO;
			coded = folded(value);
		} else if (folded(value - address) < near) {
			base = BASE_OWN_ADDRESS;
			coded = folded(value - address);
		} else {
			last_far = value;
		}
		end = put_varint(put_varint(end, (i - next) << WORD_BASE_BITS | base), coded);
		next = i + 1;
	}
	buffer_varint(out, stack->start);
	buffer_varint(out, stack->size);
	buffer_varint(out, stack->hit_size_limit);
	buffer_blob(out, words, (size_t)(end - words));
}

void dump_write_mapping(struct buffer *out, const struct process_view *view, struct viewed_mapping *mapping)
{
	struct identity identity = view_identity(view, mapping);
	buffer_varint(out, mapping->start);
	buffer_varint(out, mapping->end - mapping->start);
	buffer_varint(out, mapping->file_offset);
	buffer_string(out, view_path(view, mapping));
	identity_write(out, &identity);
	buffer_varint(out, identity.fingerprint);
}

/* "[<0>] NAME+0x1c/0x80 [MODULE]" */
static bool add_kernel_frame(void *frames, char *line)
{
	char *name = strchr(line, ' '), *offset = strchr(line, '+'), *module = strrchr(line, '[');
	if (!name || !offset)
		return true;
	*offset = '\0';
	module = module > offset ? module + 1 : offset;
	module[strcspn(module, "]")] = '\0';
	buffer_string(frames, name + 1);
	buffer_string(frames, module);
	return true;
}

void dump_copy_kernel_stack(struct thread_dump *dump, const struct process_view *view)
{
	static struct buffer frames;
	buffer_clear(&frames);
	take_lines(open_formatted("/proc/%" PRIu32 "/task/%" PRIu32 "/stack", view->pid, dump->tid),
	           add_kernel_frame, &frames);
	/* That needs root, and an SMP kernel for arm32 leaves it empty. This has the innermost frame. */
	char place[128];
	if (!frames.size &&
	    take_text(open_formatted("/proc/%" PRIu32 "/wchan", dump->tid), place, sizeof(place)) &&
	    *place > '9') {
		buffer_string(&frames, place);
		buffer_string(&frames, "");
	}
	dump->kernel_frames = cursor_over(frames.data, frames.failed ? 0 : frames.size);
}

static void write_facts(struct buffer *out, const struct thread_dump *dump, const struct process_view *view,
                        bool is_full)
{
	AUTO_BUFFER struct buffer part = { 0 };
	buffer_varint(&part, dump->facts[DUMP_FLAGS] | (is_full ? DUMP_IS_FULL : 0));
	for (size_t i = DUMP_FLAGS + 1; i < DUMP_FACT_COUNT; i++)
		buffer_varint(&part, i == DUMP_PROGRAM_ADDRESS ? view->program_address : dump->facts[i]);
	buffer_blob(out, part.data, part.size);
	buffer_blob(out, dump->kernel_frames.data, dump->kernel_frames.size);
}

uint64_t dump_write_user_side(struct buffer *out, const struct thread_dump *dump, struct process_view *view,
                              enum stack_mode mode)
{
	struct classifying how = { dump, view, mode == STACK_FULL, ~agent_auth_mask(), FNV_START };
	view_for_each_mapping(mapping, view)
		mapping->is_wanted = false;
	bool has_user_side = view->registers && dump->saved.present;
	buffer_varint(out, has_user_side ? view->registers->word_size : 0);
	if (!has_user_side)
		return how.hash;
	note_if_code(&how, view->program_address);
	write_registers(out, &how);
	size_t count = 1U + (dump->stacks[1].size > 0);
	buffer_varint(out, count);
	for (size_t i = 0; i < count; i++)
		write_stack(out, &how, &dump->stacks[i]);
	return how.hash;
}

uint64_t dump_write(struct buffer *out, const struct thread_dump *dump, struct process_view *view,
                    enum stack_mode mode)
{
	buffer_varint(out, view->pid);
	buffer_varint(out, dump->tid);
	buffer_varint(out, view->parent_pid);
	buffer_string(out, dump->name);
	write_facts(out, dump, view, mode == STACK_FULL);
	uint64_t hash = dump_write_user_side(out, dump, view, mode);
	view_for_each_mapping(mapping, view)
		if (mapping->is_wanted)
			dump_write_mapping(out, view, mapping);
	return hash;
}

bool dump_write_vdso(struct buffer *out, const struct process_view *view)
{
	struct vdso vdso = { 0 };
	view_for_each_mapping(mapping, view)
		if (mapping->is_wanted && !strcmp(view_path(view, mapping), "[vdso]"))
			vdso_read(&vdso, view->tid);
	bool has_any = vdso.image.size;
	if (has_any)
		buffer_blob(out, vdso.image.data, vdso.image.size);
	buffer_free(&vdso.image);
	return has_any;
}

bool send_record(enum record_type type, struct cursor fields)
{
	AUTO_BUFFER struct buffer record = { 0 };
	buffer_varint(&record, type);
	buffer_blob(&record, fields.data, fields.size);
	return !record.failed && write_all(STDOUT_FILENO, record.data, record.size);
}

bool send_dump(const struct dump_head *head, struct cursor rest)
{
	AUTO_BUFFER struct buffer fields = { 0 };
	const uint64_t numbers[] = { head->event, head->time, head->period, head->first_time,
		                     head->last_time };
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		buffer_varint(&fields, numbers[i]);
	buffer_bytes(&fields, rest.data, rest.size);
	return !fields.failed && send_record(RECORD_THREAD_DUMP, cursor_over(fields.data, fields.size));
}
