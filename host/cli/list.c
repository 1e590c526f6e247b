#include <fnmatch.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/base/interrupt.h"
#include "host/base/json.h"
#include "host/base/message.h"
#include "host/base/typed_text.h"
#include "host/board/assistant.h"
#include "host/board/board_events.h"
#include "host/cli/board_options.h"
#include "host/cli/store_options.h"
#include "host/recording/event_names.h"
#include "host/wording/cells.h"

#define NAME_WIDTH 48

struct event_listing {
	const char *kind; /* The only one to list, or NULL. */
	char *glob;
	size_t count;
	struct buffer text;
	bool is_json;
	struct json json; /* Into `text`. */
};

/* As in perf, a word may name a kind. Any other word with no wildcard may be anywhere in a name. */
static void choose(struct event_listing *listing, const char *operand)
{
	static const char *const kinds[][2] = { { "software", "sw" },
		                                { "hardware", "hw" },
		                                { "cache", "hwcache" },
		                                { "pmu", "pmu" },
		                                { "tracepoint", "tracepoints" } };
	AUTO_FREE char *copy = must_strdup(operand);
	const char *word = trim_blanks(copy);
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if (!strcasecmp(word, kinds[i][0]) || !strcasecmp(word, kinds[i][1]))
			listing->kind = kinds[i][0];
	listing->glob =
		strpbrk(word, "*?[") ? must_strdup(word) : must_asprintf("*%s*", listing->kind ? "" : word);
}

static bool wants_kind(const struct event_listing *listing, const char *kind)
{
	return !listing->kind || !strcmp(listing->kind, kind);
}

static void offer(struct event_listing *listing, const char *name, const char *kind)
{
	if (!wants_kind(listing, kind) || fnmatch(listing->glob, name, FNM_CASEFOLD))
		return;
	listing->count++;
	if (listing->is_json) {
		json_begin_object(&listing->json, NULL, JSON_INLINE);
		json_string(&listing->json, "name", name);
		json_string(&listing->json, "kind", kind);
		json_end_object(&listing->json);
	} else {
		escape_padded(&listing->text, name, NAME_WIDTH);
		buffer_printf(&listing->text, "%s\n", kind);
	}
}

static const char *kind_of_type(uint32_t type)
{
	if (type == PERF_TYPE_SOFTWARE)
		return "software";
	return type == PERF_TYPE_HARDWARE ? "hardware" : "cache";
}

/* Only those that the kernel opens. */
static bool list_generic_events(struct event_listing *listing, struct board *board, struct error *err)
{
	AUTO_BUFFER struct buffer question = { 0 };
	AUTO_BUFFER struct buffer answer = { 0 };
	AUTO_BUFFER struct buffer name = { 0 };
	uint32_t type;
	uint64_t config;
	buffer_varint(&question, QUESTION_EVENT_TRIAL);
	for (size_t i = 0; event_name_at(i, &name) && event_from_name(buffer_text(&name), &type, &config);
	     i++) {
		buffer_varint(&question, type);
		buffer_varint(&question, config);
	}
	if (!assistant_answer(board, &question, &answer, err))
		return false;
	struct cursor refusals = cursor_over(answer.data, answer.size);
	for (size_t i = 0; event_name_at(i, &name) && event_from_name(buffer_text(&name), &type, &config);
	     i++)
		if (!cursor_varint(&refusals) && !refusals.failed)
			offer(listing, buffer_text(&name), kind_of_type(type));
	return true;
}

static bool list_pmu_events(struct event_listing *listing, struct board *board, struct error *err)
{
	AUTO_PMUS struct pmus pmus = { 0 };
	if (!board_read_pmus(board, &pmus, err))
		return false;
	vec_for_each(pmu, &pmus.list) {
		vec_for_each(event, &pmu->events) {
			AUTO_FREE char *name = must_asprintf("%s/%s/", pmu->name, event->name);
			offer(listing, name, "pmu");
		}
	}
	return true;
}

/* Without tracing, the other events are still worth listing. */
static bool list_tracepoints(struct event_listing *listing, struct board *board, struct error *err)
{
	AUTO_BUFFER struct buffer names = { 0 };
	if (!wants_kind(listing, "tracepoint"))
		return true;
	if (!board_list_tracepoints(board, listing->glob, &names, err)) {
		if (!listing->count || interrupt_count())
			return false;
		message_note("No tracepoints are listed: %s.", err->text);
	}
	for (struct cursor all = cursor_over(names.data, names.size); cursor_left(&all);)
		offer(listing, cursor_string(&all), "tracepoint");
	return true;
}

static bool list_events(struct event_listing *listing, const struct arguments *arguments, struct error *err)
{
	AUTO_BOARD struct board *board = NULL;
	if (reach_board(arguments, &board, err) && list_generic_events(listing, board, err) &&
	    list_pmu_events(listing, board, err) && list_tracepoints(listing, board, err) &&
	    (listing->count || error_not_found(err, "the board has no event that matches '%s'",
	                                       listing->kind ?: listing->glob)))
		return true;
	if (board)
		board_reword_error(board, err);
	return false;
}

static bool run_list(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	struct event_listing listing = { .is_json = option_given(arguments, OPTION_JSON) };
	choose(&listing, arguments->operands.count ? arguments->operands.items[0] : "*");
	if (listing.is_json) {
		listing.json = json_readable(&listing.text);
		json_begin_object(&listing.json, NULL, JSON_LINES);
		json_uint(&listing.json, "version", 1);
		json_begin_array(&listing.json, "events", JSON_LINES);
	}
	bool ok = list_events(&listing, arguments, err);
	if (listing.is_json) {
		json_end_array(&listing.json);
		json_end_object(&listing.json);
		json_finish(&listing.json);
	}
	if (ok)
		fputs(buffer_text(&listing.text), stdout);
	buffer_free(&listing.text);
	free(listing.glob);
	return ok;
}

static const struct option_group list_option_group = {
	"Output",
	(const struct option_spec[]){ { .id = OPTION_JSON, .help = "Print JSON" }, { 0 } },
};

const struct command list_command = {
	.name = "list",
	.summary = "List the events that a board or this machine has, for -e",
	.usage = "[--board DEST] [OPTION...]\n"
		 "                     [GLOB | software | hardware | cache | pmu | tracepoint]",
	.examples = "xanalyze list --board root@cam\n"
		    "xanalyze list --board root@cam 'sched:*'\n"
		    "xanalyze list --board root@cam hardware\n",
	.groups = (const struct option_group *const[]){ &list_option_group, &board_option_group,
	                                                &store_option_group, NULL },
	.max_operands = 1,
	.run = run_list,
};
