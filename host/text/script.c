#include "host/text/script.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/syscall/syscall.h"

#define FRAME_FIELDS (FIELD_IP | FIELD_SYM | FIELD_DSO | FIELD_SRCLINE)
#define COMM_WIDTH 16
#define MAX_FRAME_LINES 100000

/* In the order of their bits. */
static const char *const field_names[] = { "comm",   "pid",   "tid",   "cpu",   "time",
	                                   "period", "event", "ip",    "sym",   "symoff",
	                                   "dso",    "iregs", "uregs", "trace", "srcline" };

static bool parse_field(const char *name, unsigned *field, struct error *err)
{
	AUTO_BUFFER struct buffer known = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(field_names); i++) {
		*field = 1U << i;
		if (!strcasecmp(name, field_names[i]))
			return true;
		buffer_printf(&known, "%s%s", i ? "," : "", field_names[i]);
	}
	return error_usage(err, "-F has no field '%s'. The fields are %s", name, buffer_text(&known));
}

static bool is_edit(const char *name)
{
	return name[0] == '+' || name[0] == '-';
}

bool script_parse_fields(char *const *names, size_t count, unsigned *fields, struct error *err)
{
	bool edits = !count || is_edit(names[0]);
	*fields = edits ? DEFAULT_SCRIPT_FIELDS : 0;
	for (size_t i = 0; i < count; i++) {
		unsigned field;
		if (is_edit(names[i]) != edits)
			return error_usage(
				err,
				"-F takes either a list of fields or changes such as +pid,-cpu, not both");
		if (!parse_field(names[i] + edits, &field, err))
			return false;
		if (names[i][0] == '-') {
			*fields &= ~field;
			continue;
		}
		*fields |= field;
		if (field & (FRAME_FIELDS | FIELD_PERIOD))
			*fields |= FIELDS_WERE_NAMED;
	}
	return true;
}

static void begin_input(void *context, const struct overview *overview)
{
	struct script *script = context;
	script->machine = overview->machine;
}

static bool check_event(void *context, const struct event *event, struct error *err)
{
	const struct script *script = context;
	if (event->info.kind == EVENT_SYSCALL || event->info.kind == EVENT_SYSCALL_STACK)
		return true;
	if (script->fields & FIELD_UREGS && !event->info.exact_user_regs)
		return error_set(err, "uregs were not recorded for %s: record with --user-regs",
		                 event->info.name);
	if (script->fields & FIELD_IREGS && !event->info.intr_regs)
		return error_set(err, "iregs were not recorded for %s: record with --intr-regs",
		                 event->info.name);
	if (script->fields & (FIELD_UREGS | FIELD_IREGS) && !script->machine.arch)
		return error_set(err, "this build does not know the registers of %s",
		                 script->machine.arch_name);
	return true;
}

static void put(struct buffer *out, const char *text)
{
	buffer_bytes(out, text, strlen(text));
}

/* Nearly all names are plain ASCII. */
static void put_escaped(struct buffer *out, const char *text)
{
	size_t length = 0;
	while (text[length] >= ' ' && text[length] <= '~')
		length++;
	buffer_bytes(out, text, length);
	if (text[length])
		escape_text(out, text + length);
}

/* As printf's "%*u", "%0*u" or "%x" and then `after`, in a fraction of the time. */
static inline void put_number(struct buffer *out, uint64_t value, unsigned base, size_t width, char padding,
                              const char *after)
{
	char digits[20];
	size_t count = 0;
	for (; value || !count; value /= base)
		digits[sizeof(digits) - ++count] = "0123456789abcdef"[value % base];
	while (count < width)
		digits[sizeof(digits) - ++count] = padding;
	buffer_bytes(out, digits + sizeof(digits) - count, count);
	put(out, after);
}

/* perf prints a task that has lost its id as -1. */
static void put_id(struct buffer *out, uint32_t id)
{
	if (id <= INT32_MAX)
		put_number(out, id, 10, 5, ' ', " ");
	else
		buffer_printf(out, "%5d ", (int)id);
}

/* `cpu` is -1 for a task record. Where perf did not record it, the column is left out. */
static void put_start(struct script *script, const char *comm, bool pad_comm, uint32_t pid, uint32_t tid,
                      int64_t cpu, uint64_t time)
{
	struct buffer *out = &script->text;
	if (script->fields & FIELD_COMM) {
		if (pad_comm && strlen(comm) < COMM_WIDTH)
			buffer_printf(out, "%*s", COMM_WIDTH - (int)strlen(comm), "");
		put_escaped(out, comm);
		put(out, " ");
	}
	if (script->fields & FIELD_PID && script->fields & FIELD_TID)
		buffer_printf(out, "%5d/%-5d ", (int)pid, (int)tid);
	else if (script->fields & (FIELD_PID | FIELD_TID))
		put_id(out, script->fields & FIELD_PID ? pid : tid);
	if (script->fields & FIELD_CPU && cpu < 0) {
		put(out, "[-01] ");
	} else if (script->fields & FIELD_CPU && cpu != UNKNOWN_CPU) {
		put(out, "[");
		put_number(out, (uint64_t)cpu, 10, 3, '0', "] ");
	}
	if (script->fields & FIELD_TIME) {
		put_number(out, time / NS_PER_S, 10, 5, ' ', ".");
		put_number(out, time % NS_PER_S / NS_PER_US, 10, 6, '0', ": ");
	}
}

static void put_address(struct script *script, uint64_t address)
{
	if (!(script->fields & FIELD_IP))
		return;
	char digits[16];
	memset(digits, ' ', sizeof(digits));
	char *next = digits + sizeof(digits);
	do {
		*--next = "0123456789abcdef"[address % 16];
		address /= 16;
	} while (address);
	buffer_bytes(&script->text, digits, sizeof(digits));
}

/* What follows the address. `location` is the frame's own, or one that it was inlined into. */
static void put_frame(struct script *script, const struct frame *frame, const struct location *location)
{
	struct buffer *out = &script->text;
	const struct function *function = location->function;
	if (script->fields & FIELD_SYM) {
		put(out, " ");
		put_escaped(out, function->name);
		put_escaped(out, location->symbol_suffix ?: "");
		if (script->fields & FIELD_SYMOFF && function->has_symbol && frame->address) {
			put(out, "+0x");
			put_number(out, location->offset_in_function + frame->is_return_address, 16, 0, ' ',
			           "");
		}
	}
	if (script->fields & FIELD_DSO && !location->inlined_into) {
		put(out, " (");
		put_escaped(out, function->file);
		put(out, ")");
	}
	if (script->fields & FIELD_SRCLINE) {
		const struct source_line *source = &frame->location->source;
		put(out, "\n  ");
		put_escaped(out, short_file_name(source->file ?: "??"));
		buffer_printf(out, ":%u", source->line);
	}
	if (location->inlined_into)
		put(out, " (inlined)");
}

/* The same frames recur, and formatting them is most of the work. */
static void put_frame_line(struct script *script, const struct frame *frame)
{
	struct buffer *out = &script->text;
	buffer_bytes(out, "\t", 1);
	put_address(script, frame->address);
	uint64_t kind = (uint64_t)frame->is_return_address << 1 | !frame->address;
	const char *line = map_get(&script->frame_lines, key_of(frame->location), kind);
	if (line) {
		put(out, line);
		return;
	}
	size_t start = out->size;
	put_frame(script, frame, frame->location);
	put(out, "\n");
	if (script->frame_lines.count == MAX_FRAME_LINES)
		map_free_with_values(&script->frame_lines);
	if (!out->failed)
		map_put(&script->frame_lines, key_of(frame->location), kind,
		        must_strndup((const char *)out->data + start, out->size - start));
}

static void put_stack(struct script *script, const struct resolved_sample *sample)
{
	struct buffer *out = &script->text;
	put(out, "\n");
	/* A system call's first frame only repeats its name. */
	for (size_t i = sample->event->info.kind == EVENT_SYSCALL; i < sample->frame_count; i++)
		put_frame_line(script, &sample->frames[i]);
	if (!cut_reason(sample->end))
		return;
	put(out, "\t");
	put_address(script, 0);
	put(out, " [cut: ");
	put(out, cut_reason(sample->end));
	put(out, script->fields & FIELD_DSO ? "] ([unknown])\n" : "]\n");
}

static void put_registers(struct script *script, const struct sample *sample, const struct register_set *regs,
                          uint64_t wanted)
{
	struct buffer *out = &script->text;
	const struct arch *kernel = script->machine.arch;
	wanted &= regs->present;
	if (!wanted)
		return;
	if (out->size && out->data[out->size - 1] != '\n')
		put(out, "\n");
	/* PERF_SAMPLE_REGS_ABI_32 is 1, and _64 is 2. */
	buffer_printf(out, "ABI:%d", (sample->word_size ?: kernel->word_size) / 4);
	while (wanted) {
		unsigned index = mask_pop(&wanted);
		const struct arch_register *reg = register_by_perf_index(kernel->registers, index);
		put(out, " ");
		for (const char *letter = reg ? reg->name : "unknown"; *letter; letter++)
			buffer_printf(out, "%c", kernel->upper_case_registers ? toupper(*letter) : *letter);
		buffer_printf(out, ":0x%" PRIx64, regs->values[index]);
	}
	put(out, "\n");
}

static void put_waking(struct buffer *out, const struct sample *sample)
{
	struct cursor fields = cursor_over(sample->fields, sample->fields_size);
	uint64_t tid = cursor_uint(&fields, 4), context = cursor_uint(&fields, 1);
	const char *source = "interrupt";
	if (context == WAKING_BY_THREAD)
		source = "thread";
	else if (context == WAKING_BY_SOFTIRQ)
		source = "softirq";
	buffer_printf(out, "pid=%" PRIu64 " from=%s ", tid, source);
}

static bool flush(struct script *script, struct error *err)
{
	struct buffer *text = &script->text;
	bool written = !text->failed && fwrite(text->data, 1, text->size, script->out) == text->size;
	buffer_clear(text);
	return written || error_errno(err, "cannot write the output");
}

static bool print_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	struct script *script = context;
	struct buffer *out = &script->text;
	const struct sample *raw = sample->raw;
	const struct event_info *event = &sample->event->info;
	bool has_stack = script->fields & FRAME_FIELDS && event->stack_mode != STACK_NONE;
	put_start(script, sample->comm, !has_stack, raw->pid, raw->tid, raw->cpu, raw->time);
	bool is_brief =
		(*event->format || event_kind_is_scheduling(event->kind) || event->kind == EVENT_SYSCALL) &&
		!(script->fields & FIELDS_WERE_NAMED);
	if (script->fields & FIELD_PERIOD && !is_brief)
		put_number(out, raw->period, 10, 10, ' ', " ");
	if (script->fields & FIELD_EVENT) {
		put_escaped(out, event->name);
		put(out, ": ");
	}
	if (script->fields & FIELD_TRACE && sample->event->decoder)
		hit_format(sample->event->decoder, raw, out);
	if (script->fields & FIELD_TRACE && event->kind == EVENT_WAKING)
		put_waking(out, raw);
	if (script->fields & FIELD_TRACE && event->kind == EVENT_SYSCALL) {
		struct syscall call = syscall_read(script->machine.arch, raw);
		syscall_describe(out, &call);
	}
	if (is_brief && out->size && out->data[out->size - 1] == ' ')
		out->size--;
	if (has_stack) {
		put_stack(script, sample);
	} else if (script->fields & FRAME_FIELDS && !is_brief && sample->frame_count) {
		put(out, " ");
		put_address(script, sample->frames[0].address);
		put_frame(script, &sample->frames[0], physical_location(sample->frames[0].location));
	}
	if (script->fields & FIELD_IREGS)
		put_registers(script, raw, &raw->intr_regs, event->intr_regs);
	if (script->fields & FIELD_UREGS)
		put_registers(script, raw, &raw->user_regs, event->exact_user_regs);
	if (has_stack || !out->size || out->data[out->size - 1] != '\n')
		put(out, "\n");
	return flush(script, err);
}

static bool print_task(void *context, const struct entry *entry, const char *comm, struct error *err)
{
	struct script *script = context;
	struct buffer *out = &script->text;
	int pid = (int)entry->task.pid, tid = (int)entry->task.tid;
	put_start(script, comm, true, entry->task.pid, entry->task.tid, -1, entry->time);
	if (entry->kind == ENTRY_FORK) {
		buffer_printf(out, "PERF_RECORD_FORK(%d:%d):(%d:%d)\n", pid, tid, (int)entry->task.parent_pid,
		              (int)entry->task.parent_tid);
	} else if (entry->kind == ENTRY_EXIT) {
		buffer_printf(out, "PERF_RECORD_EXIT(%d:%d)\n", pid, tid);
	} else {
		buffer_printf(out, "PERF_RECORD_COMM%s: ", entry->kind == ENTRY_EXEC ? " exec" : "");
		put_escaped(out, comm);
		buffer_printf(out, ":%d/%d\n", pid, tid);
	}
	return flush(script, err);
}

struct consumer script_consumer(struct script *script)
{
	return (struct consumer){
		.context = script,
		.begin = begin_input,
		.event = check_event,
		.sample = print_sample,
		.task = script->show_task_events ? print_task : NULL,
	};
}

void script_free(struct script *script)
{
	buffer_free(&script->text);
	map_free_with_values(&script->frame_lines);
}
