#include "host/syscall/syscall.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/recording/difference.h"
#include "host/syscall/names.h"
#include "host/syscall/signatures.h"

#define HIGHEST_ERROR 4095
#define CURRENT_FOLDER (-100)
#define IPC_CALL_MASK 0xffff /* A version may be above it. */

static const char *name_carried_call(struct syscall *call, const char *name)
{
	const char *inner = NULL;
	if (call->argument_count && !strcmp(name, "socketcall"))
		inner = kernel_name(call->arch, NAME_OF_SOCKET_CALL, call->arguments[0]);
	else if (call->argument_count && !strcmp(name, "ipc"))
		inner = kernel_name(call->arch, NAME_OF_IPC_CALL, call->arguments[0] & IPC_CALL_MASK);
	call->carrier = inner ? name : NULL;
	return inner ?: name;
}

static void read_paths(struct cursor *fields, struct syscall *call)
{
	for (uint64_t address; (address = cursor_varint(fields));) {
		const char *path = cursor_string(fields);
		for (size_t i = 0; i < call->argument_count; i++)
			if (call->arguments[i] == address && !call->paths[i])
				call->paths[i] = path;
	}
}

struct syscall syscall_read(const struct arch *kernel, const struct sample *sample)
{
	struct cursor fields = cursor_over(sample->fields, sample->fields_size);
	uint64_t flags = cursor_varint(&fields), number = cursor_varint(&fields);
	struct syscall call = { .is_32_bit = flags & SYSCALL_IS_32_BIT,
		                .has_entry = !(flags & SYSCALL_LACKS_ENTRY),
		                .duration = sample->period };
	call.arch = kernel ? arch_of_process(kernel, call.is_32_bit ? 4 : 8) : NULL;
	call.argument_count = (size_t)cursor_varint_max(&fields, MAX_SYSCALL_ARGUMENTS);
	for (size_t i = 0; i < call.argument_count; i++)
		call.arguments[i] = cursor_varint(&fields) & (call.is_32_bit ? UINT32_MAX : UINT64_MAX);
	read_paths(&fields, &call);
	call.has_result = cursor_left(&fields);
	uint64_t result = call.has_result ? read_difference(&fields) : 0;
	call.result = call.is_32_bit ? (int32_t)result : (int64_t)result;
	if (fields.failed)
		return (struct syscall){ .name = "[unknown]" };

	const char *name = flags & SYSCALL_IS_EXEC ? "execve" : kernel_name(call.arch, NAME_OF_CALL, number);
	if (name)
		snprintf(call.name, sizeof(call.name), "%s", name_carried_call(&call, name));
	else
		snprintf(call.name, sizeof(call.name), "syscall_%" PRIu64, number);
	return call;
}

static bool is_listed(const struct event_info *event, const char *name)
{
	char listed[SYSCALL_NAME_SIZE + 2];
	snprintf(listed, sizeof(listed), ",%s,", name);
	return memmem(event->host_note, event->host_note_size, listed, strlen(listed));
}

bool syscall_is_wanted(const struct event_info *event, const struct syscall *call)
{
	return !event->host_note_size || is_listed(event, call->name) ||
	       (call->carrier && is_listed(event, call->carrier));
}

uint32_t syscall_error(const struct syscall *call)
{
	return call->result < 0 && call->result >= -HIGHEST_ERROR ? (uint32_t)-call->result : 0;
}

void syscall_describe_error(struct buffer *out, const struct syscall *call)
{
	const char *name = kernel_name(call->arch, NAME_OF_ERROR, syscall_error(call));
	if (name)
		buffer_printf(out, "%s", name);
	else
		buffer_printf(out, "E%" PRIu32, syscall_error(call));
}

static void describe_path(struct buffer *out, const char *path)
{
	AUTO_BUFFER struct buffer quoted = { 0 };
	for (; *path; path++)
		buffer_printf(&quoted, strchr("\"\\", *path) ? "\\%c" : "%c", *path);
	buffer_printf(out, "\"");
	escape_text(out, buffer_text(&quoted));
	buffer_printf(out, "\"");
}

static void describe_number(struct buffer *out, char letter, uint64_t value, bool is_32_bit)
{
	if (letter == 'd' && (int32_t)value == CURRENT_FOLDER)
		buffer_printf(out, "AT_FDCWD");
	else if (letter == 'i' || letter == 'd' || (letter == 'l' && is_32_bit))
		buffer_printf(out, "%" PRId32, (int32_t)value);
	else if (letter == 'l' || letter == 'L')
		buffer_printf(out, "%" PRId64, (int64_t)value);
	else if (letter == 'u')
		buffer_printf(out, "%" PRIu64, value);
	else if (letter == 'o')
		buffer_printf(out, "%#" PRIo32, (uint32_t)value);
	else
		buffer_printf(out, "%#" PRIx64, value);
}

static void describe_arguments(struct buffer *out, const struct syscall *call)
{
	if (!call->has_entry) {
		buffer_printf(out, "entry not seen");
		return;
	}
	if (call->carrier) {
		buffer_printf(out, "through %s", call->carrier);
		return;
	}
	size_t next = 0, count;
	for (const char *letter = syscall_signature(call->arch, call->name); *letter; letter++) {
		size_t first = syscall_argument_place(call->arch, *letter, next, &count);
		if (first + count > call->argument_count)
			return;
		buffer_printf(out, "%s", next ? ", " : "");
		uint64_t value = call->arguments[first] | (count > 1 ? call->arguments[first + 1] << 32 : 0);
		if (call->paths[first])
			describe_path(out, call->paths[first]);
		else
			describe_number(out, *letter, value, call->is_32_bit);
		next = first + count;
	}
}

void syscall_describe(struct buffer *out, const struct syscall *call)
{
	buffer_printf(out, "%s(", call->name);
	describe_arguments(out, call);
	buffer_printf(out, ") = ");
	if (!call->has_result) {
		buffer_printf(out, "?");
	} else if (syscall_error(call)) {
		buffer_printf(out, "-1 ");
		syscall_describe_error(out, call);
	} else if (syscall_returns_address(call->name)) {
		describe_number(out, 'x',
		                (uint64_t)call->result & (call->is_32_bit ? UINT32_MAX : UINT64_MAX), false);
	} else {
		buffer_printf(out, "%" PRId64, call->result);
	}
	if (call->has_entry)
		buffer_printf(out, " <%s%s>", call->has_result ? "" : "unfinished after ",
		              fine_duration(call->duration).text);
}
