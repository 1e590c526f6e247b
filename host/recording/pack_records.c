#include "host/recording/pack_records.h"

#include <string.h>

#include "host/base/intern.h"
#include "host/base/vec.h"
#include "host/recording/difference.h"

/* As in a recording, a reader skips an unknown even type and refuses an unknown odd one. */
static const struct {
	uint64_t type;
	enum entry_kind kind;
} record_types[] = {
	{ RECORD_MACHINE, ENTRY_MACHINE },   { RECORD_SEGMENT, ENTRY_SEGMENT },
	{ RECORD_THREAD, ENTRY_THREAD },     { RECORD_EVENT, ENTRY_EVENT },
	{ RECORD_FORK, ENTRY_FORK },         { RECORD_EXEC, ENTRY_EXEC },
	{ RECORD_RENAME, ENTRY_RENAME },     { RECORD_SAMPLES, ENTRY_SAMPLE },
	{ RECORD_EXIT, ENTRY_EXIT },         { RECORD_LOSS, ENTRY_LOSS },
	{ RECORD_THROTTLE, ENTRY_THROTTLE }, { RECORD_END, ENTRY_END },
	{ RECORD_SWITCHES, ENTRY_SWITCH },   { 106, ENTRY_GAP },
	{ 101, ENTRY_PACKED_MODULE },        { 103, ENTRY_PACKED_FRAME },
	{ 104, ENTRY_PACKED_PART },          { RECORD_CPU_USE, ENTRY_CPU_USE },
	{ RECORD_HEAP, ENTRY_HEAP },
};

#define RECORD_STRING 105

struct pack_coder {
	struct cursor *in; /* NULL when writing. */
	struct buffer payload, *out;
	uint64_t time;

	struct interner interned;
	struct map string_numbers;
	VEC(const char *) strings;

	/* What an entry points at. */
	struct machine_info machine;
	struct event_info event;
	struct sample sample;
	struct packed_stack stack;
	struct packed_name names[MAX_PACKED_NAMES];
	uint32_t frames[MAX_PACKED_STACK];
};

struct pack_coder *pack_coder_new(void)
{
	return must_calloc(1, sizeof(struct pack_coder));
}

void pack_coder_free(struct pack_coder *coder)
{
	buffer_free(&coder->payload);
	interner_free(&coder->interned);
	map_free_with_values(&coder->string_numbers);
	vec_free(&coder->strings);
	free(coder);
}

static uint64_t code_number(struct pack_coder *coder, uint64_t value, uint64_t max)
{
	if (coder->in)
		return cursor_varint_max(coder->in, max);
	buffer_varint(&coder->payload, value);
	return value;
}

#define CODE_UP_TO(field, max) ((field) = (typeof(field))code_number(coder, field, max))
#define CODE(field) CODE_UP_TO(field, (typeof(field))-1)

static void code_string(struct pack_coder *coder, const char **text)
{
	if (coder->in) {
		uint64_t number = cursor_varint(coder->in);
		coder->in->failed |= number >= coder->strings.count;
		*text = coder->in->failed ? "" : coder->strings.items[number];
		return;
	}
	const char *interned = intern(&coder->interned, *text ?: "");
	size_t known = coder->string_numbers.count;
	size_t *number = map_get_or_new(&coder->string_numbers, key_of(interned), 0, sizeof(*number));
	if (coder->string_numbers.count > known) {
		*number = known;
		buffer_varint(coder->out, RECORD_STRING);
		buffer_blob(coder->out, interned, strlen(interned) + 1);
	}
	buffer_varint(&coder->payload, *number);
}

static void code_bytes(struct pack_coder *coder, const uint8_t **bytes, size_t *size)
{
	if (!coder->in) {
		buffer_blob(&coder->payload, *bytes, *size);
		return;
	}
	struct cursor blob = cursor_blob(coder->in);
	*bytes = blob.data;
	*size = blob.size;
}

static void code_identity(struct pack_coder *coder, struct identity *identity)
{
	if (coder->in)
		*identity = identity_read(coder->in);
	else
		identity_write(&coder->payload, identity);
}

/* It is the last field of its record, and is left out when unknown. */
static void code_fingerprint(struct pack_coder *coder, struct identity *identity)
{
	if (coder->in ? cursor_left(coder->in) : identity->fingerprint)
		CODE(identity->fingerprint);
}

static void code_registers(struct pack_coder *coder, struct register_set *registers)
{
	for (uint64_t left = CODE(registers->present); left;) {
		unsigned index = mask_pop(&left);
		CODE(registers->values[index]);
	}
}

static void code_machine(struct pack_coder *coder, struct entry *entry)
{
	struct machine_info *machine = &coder->machine;
	*machine = coder->in ? (struct machine_info){ 0 } : *entry->machine;
	CODE(machine->format_version);
	code_string(coder, &machine->arch_name);
	code_string(coder, &machine->hostname);
	code_string(coder, &machine->kernel_release);
	CODE(machine->page_size);
	CODE(machine->cpu_count);
	CODE(machine->is_one_of_several);
	if (coder->in ? cursor_left(coder->in) : machine->whole_system.cpu_count) {
		CODE(machine->whole_system.cpu_count);
		CODE(machine->whole_system.agent_pid);
		CODE(machine->whole_system.server_pid);
	}
	machine->arch = arch_by_name(machine->arch_name);
	entry->machine = machine;
}

static void code_event(struct pack_coder *coder, struct entry *entry)
{
	if (!coder->in) {
		event_info_write(&coder->payload, entry->event);
		return;
	}
	coder->event = event_info_read(coder->in);
	entry->event = &coder->event;
}

static void code_task(struct pack_coder *coder, struct entry *entry)
{
	CODE(entry->task.pid);
	CODE(entry->task.tid);
	CODE(entry->task.parent_pid);
	CODE(entry->task.parent_tid);
	if (entry->kind != ENTRY_FORK && entry->kind != ENTRY_EXIT)
		code_string(coder, &entry->task.name);
}

static void code_sample(struct pack_coder *coder, struct entry *entry)
{
	struct sample *sample = &coder->sample;
	struct packed_stack *stack = &coder->stack;
	*sample = coder->in ? (struct sample){ .time = entry->time } : *entry->sample;
	*stack = coder->in ? (struct packed_stack){ .frames = coder->frames } : *entry->packed_stack;
	CODE_UP_TO(sample->event, MAX_EVENTS - 1);
	CODE(sample->pid);
	CODE(sample->tid);
	CODE(sample->cpu);
	CODE(sample->period);
	CODE_UP_TO(sample->word_size, 8);
	CODE(sample->stack.start);
	code_registers(coder, &sample->user_regs);
	code_registers(coder, &sample->intr_regs);
	code_bytes(coder, &sample->fields, &sample->fields_size);
	if (coder->in && sample->fields_size > MAX_FIELDS_SIZE)
		coder->in->failed = true;
	CODE(stack->end);
	CODE(stack->outermost_module);
	CODE_UP_TO(stack->frame_count, MAX_PACKED_STACK);
	for (size_t i = 0; i < stack->frame_count; i++)
		coder->frames[i] = (uint32_t)code_number(coder, stack->frames[i], UINT32_MAX);
	entry->sample = sample;
	entry->packed_stack = stack;
}

static void code_module(struct pack_coder *coder, struct packed_module *module)
{
	code_string(coder, &module->path);
	code_identity(coder, &module->identity);
	code_identity(coder, &module->other_build);
	CODE(module->was_found);
	code_fingerprint(coder, &module->identity);
}

static void code_frame(struct pack_coder *coder, struct packed_frame *frame)
{
	CODE(frame->address);
	CODE(frame->is_return_address);
	CODE(frame->module);
	CODE(frame->offset);
	CODE(frame->offset_in_function);
	CODE_UP_TO(frame->name_count, MAX_PACKED_NAMES);
	for (size_t i = 0; i < frame->name_count; i++) {
		struct packed_name *name = &coder->names[i];
		if (!coder->in)
			*name = frame->names[i];
		code_string(coder, &name->name);
		code_string(coder, &name->mangled);
		code_string(coder, &name->file);
		code_string(coder, &name->suffix);
		code_string(coder, &name->defined_in);
		code_string(coder, &name->source_file);
		CODE(name->defined_at);
		CODE(name->source_line);
		CODE(name->is_kernel);
		CODE(name->has_symbol);
	}
	frame->names = coder->names;
}

static void code_part(struct pack_coder *coder, struct packed_part *part)
{
	CODE_UP_TO(part->file.role, FILE_SPLIT);
	code_identity(coder, &part->file.identity);
	CODE(part->file.has_checksum);
	CODE(part->file.checksum);
	CODE(part->file.unit_id);
	code_string(coder, &part->origin);
	CODE(part->is_last);
	code_bytes(coder, &part->bytes, &part->size);
	code_fingerprint(coder, &part->file.identity);
}

static void code_time(struct pack_coder *coder, uint64_t *time)
{
	uint64_t step = *time - coder->time;
	uint64_t folded = code_number(coder, step << 1 ^ -(step >> 63), UINT64_MAX);
	*time = coder->time += unfold_difference(folded);
}

static void code_cpu_use(struct pack_coder *coder, struct cpu_use *use)
{
	CODE_UP_TO(use->kind, CPU_USE_KIND_COUNT - 1);
	CODE(use->cpu);
	CODE(use->time);
	for (size_t i = 0; i < cpu_use_number_count(use->kind); i++)
		CODE(use->numbers[i]);
	if (cpu_use_has_text(use->kind))
		code_string(coder, &use->text);
}

static void code_heap_change(struct pack_coder *coder, struct heap_change *change)
{
	CODE_UP_TO(change->kind, HEAP_CHANGE_KIND_COUNT - 1);
	CODE(change->pid);
	code_string(coder, &change->name);
	for (size_t i = 0; i < ARRAY_LEN(change->numbers); i++)
		CODE(change->numbers[i]);
}

static void code_entry(struct pack_coder *coder, struct entry *entry)
{
	code_time(coder, &entry->time);
	switch (entry->kind) {
	case ENTRY_MACHINE:
		code_machine(coder, entry);
		break;
	case ENTRY_SEGMENT:
		CODE(entry->segment.realtime);
		break;
	case ENTRY_EVENT:
		code_event(coder, entry);
		break;
	case ENTRY_SAMPLE:
		code_sample(coder, entry);
		break;
	case ENTRY_LOSS:
		CODE_UP_TO(entry->loss.cause, LOSS_CAUSE_COUNT - 1);
		CODE(entry->loss.count);
		CODE(entry->loss.since);
		break;
	case ENTRY_THROTTLE:
		CODE_UP_TO(entry->throttle.event, MAX_EVENTS - 1);
		CODE(entry->throttle.cpu);
		CODE(entry->throttle.begins);
		break;
	case ENTRY_PACKED_MODULE:
		code_module(coder, &entry->packed_module);
		break;
	case ENTRY_PACKED_FRAME:
		code_frame(coder, &entry->packed_frame);
		break;
	case ENTRY_PACKED_PART:
		code_part(coder, &entry->packed_part);
		break;
	case ENTRY_SWITCH:
		CODE_UP_TO(entry->change.kind, SWITCH_KIND_COUNT - 1);
		CODE(entry->change.pid);
		CODE(entry->change.tid);
		CODE(entry->change.cpu);
		break;
	case ENTRY_CPU_USE:
		code_cpu_use(coder, &entry->cpu_use);
		break;
	case ENTRY_HEAP:
		code_heap_change(coder, &entry->heap);
		break;
	case ENTRY_GAP:
	case ENTRY_END:
		break;
	default:
		code_task(coder, entry);
	}
}

void pack_encode(struct pack_coder *coder, const struct entry *entry, struct buffer *out)
{
	for (size_t i = 0; i < ARRAY_LEN(record_types); i++) {
		if (record_types[i].kind != entry->kind)
			continue;
		struct entry copy = *entry;
		coder->out = out;
		buffer_clear(&coder->payload);
		code_entry(coder, &copy);
		buffer_varint(out, record_types[i].type);
		buffer_blob(out, coder->payload.data, coder->payload.size);
		out->failed |= coder->payload.failed;
	}
}

enum pack_decoded pack_decode(struct pack_coder *coder, struct cursor *records, struct entry *entry)
{
	uint64_t type = cursor_varint(records);
	struct cursor payload = cursor_blob(records);
	if (type == RECORD_STRING)
		vec_push(&coder->strings, intern(&coder->interned, cursor_string(&payload)));
	if (payload.failed)
		return PACK_MALFORMED;
	for (size_t i = 0; i < ARRAY_LEN(record_types); i++) {
		if (record_types[i].type != type)
			continue;
		*entry = (struct entry){ .kind = record_types[i].kind };
		coder->in = &payload;
		code_entry(coder, entry);
		coder->in = NULL;
		if (payload.failed)
			return PACK_MALFORMED;
		return entry->kind == ENTRY_EVENT && entry->event->kind >= STORED_EVENT_KIND_COUNT
		               ? PACK_TOO_NEW
		               : PACK_ENTRY;
	}
	return type % 2 == 0 || type == RECORD_STRING ? PACK_SKIPPED : PACK_TOO_NEW;
}
