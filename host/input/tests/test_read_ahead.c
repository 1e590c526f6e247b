#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "host/base/alloc.h"
#include "host/input/read_ahead.h"
#include "host/input/tests/random_samples.h"

#define NEVER SIZE_MAX

struct script {
	size_t rounds, stack_size, image_size;
	bool fails_at_end;
	size_t rounds_done;
};

/* As a reader does, it overwrites what its entries pointed at. */
static bool deliver_round(struct sample_source *samples, const struct script *script, struct entry_sink sink,
                          struct error *err)
{
	char first[32], second[32];
	snprintf(first, sizeof(first), "first %zu", script->rounds_done);
	snprintf(second, sizeof(second), "second %zu", script->rounds_done);
	AUTO_FREE uint8_t *image = must_calloc(script->image_size, 1);
	image[script->image_size - 1] = (uint8_t)script->rounds_done;
	const struct machine_info machine = { .arch_name = first,
		                              .hostname = second,
		                              .kernel_release = first };
	const struct event_info event = {
		.name = first, .format = second, .host_note = image, .host_note_size = script->image_size
	};
	const struct entry entries[] = {
		{ ENTRY_MACHINE, .machine = &machine },
		{ ENTRY_VDSO, .vdso = { image, script->image_size } },
		{ ENTRY_EVENT, .event = &event },
		{ ENTRY_THREAD, .task.name = first },
		{ ENTRY_EXEC, .task.name = second },
		{ ENTRY_RENAME, .task.name = first },
		{ ENTRY_EXIT, .time = script->rounds_done },
		{ ENTRY_MAPPING, .mapping.path = first },
		{ ENTRY_KERNEL_SYMBOL, .kernel_symbol = { .name = first, .module = second } },
		{ ENTRY_JIT_SYMBOL, .jit_symbol.name = first },
		{ ENTRY_SAMPLE, .sample = sample_source_next(samples) },
	};
	bool ok = true;
	for (size_t i = 0; ok && i < ARRAY_LEN(entries); i++)
		ok = sink.deliver(sink.context, &entries[i], err);
	explicit_bzero(first, sizeof(first));
	explicit_bzero(second, sizeof(second));
	return ok;
}

static bool play(void *context, struct entry_sink sink, struct error *err)
{
	struct script *script = context;
	struct sample_source *samples = sample_source_new(1, 3, script->stack_size);
	bool ok = true;
	for (script->rounds_done = 0; ok && script->rounds_done < script->rounds; script->rounds_done++)
		ok = deliver_round(samples, script, sink, err);
	sample_source_free(samples);
	return ok && (!script->fails_at_end || error_set(err, "the source failed"));
}

struct transcript {
	struct buffer text;
	size_t count, fails_at;
};

static bool transcribe(void *context, const struct entry *entry, struct error *err)
{
	struct transcript *transcript = context;
	struct buffer *text = &transcript->text;
	if (transcript->count++ == transcript->fails_at)
		return error_set(err, "the sink failed");
	buffer_printf(text, "\n%d %lu ", entry->kind, (unsigned long)entry->time);
	if (entry->kind == ENTRY_MACHINE)
		buffer_printf(text, "%s %s %s", entry->machine->arch_name, entry->machine->hostname,
		              entry->machine->kernel_release);
	else if (entry->kind == ENTRY_VDSO)
		buffer_printf(text, "%d", entry->vdso.bytes[entry->vdso.size - 1]);
	else if (entry->kind == ENTRY_EVENT)
		buffer_printf(text, "%s %s %d", entry->event->name, entry->event->format,
		              entry->event->host_note[entry->event->host_note_size - 1]);
	else if (entry->kind == ENTRY_MAPPING)
		buffer_printf(text, "%s", entry->mapping.path);
	else if (entry->kind == ENTRY_KERNEL_SYMBOL)
		buffer_printf(text, "%s %s", entry->kernel_symbol.name, entry->kernel_symbol.module);
	else if (entry->kind == ENTRY_JIT_SYMBOL)
		buffer_printf(text, "%s", entry->jit_symbol.name);
	else if (entry->kind == ENTRY_SAMPLE)
		buffer_printf(text, "%llx", (unsigned long long)sample_digest(entry->sample));
	else
		buffer_printf(text, "%s", entry->task.name ?: "");
	return true;
}

static void a_second_thread_changes_nothing_that_the_sink_sees(void **state)
{
	(void)state;
	static const struct {
		struct script script;
		size_t sink_fails_at;
		const char *error;
	} rows[] = {
		{ { 0, 64, .image_size = 1 }, NEVER, NULL },
		{ { 3000, 64, .image_size = 1 }, NEVER, NULL },
		{ { 100, MAX_STACK_SIZE, .image_size = 1 }, NEVER, NULL },
		{ { 9, 64, .image_size = 3 * MIB }, NEVER, NULL }, /* Larger than a batch. */
		{ { 3000, 64, 1, .fails_at_end = true }, NEVER, "the source failed" },
		{ { 1, 64, 1, .fails_at_end = true }, 5, "the sink failed" },
		{ { 30000, 64, .image_size = 1 }, 0, "the sink failed" },
		{ { 30000, 64, .image_size = 1 }, 9000, "the sink failed" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct script script = rows[i].script;
		struct transcript direct = { .fails_at = rows[i].sink_fails_at }, ahead = direct;
		struct error err;
		assert_int_equal(play(&script, (struct entry_sink){ transcribe, &direct }, &err),
		                 !rows[i].error);
		err = (struct error){ 0 };
		assert_int_equal(read_ahead((struct entry_source){ play, &script },
		                            (struct entry_sink){ transcribe, &ahead }, &err),
		                 !rows[i].error);
		assert_string_equal(err.text, rows[i].error ?: "");
		assert_int_equal(ahead.count, direct.count);
		assert_true(!strcmp(buffer_text(&ahead.text), buffer_text(&direct.text)));
		if (rows[i].sink_fails_at != NEVER && script.rounds > 1)
			assert_true(script.rounds_done < script.rounds);
		buffer_free(&direct.text);
		buffer_free(&ahead.text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_second_thread_changes_nothing_that_the_sink_sees),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
