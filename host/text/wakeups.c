#include "host/text/wakeups.h"

#include <inttypes.h>

#include "host/base/human.h"
#include "host/wording/history_text.h"

#define MOST_THREADS 20
#define MOST_PLACES 3

static double rate_of(const struct woken_thread *woken, const struct wakeup_place *place)
{
	return woken->per_second * (double)place->count / (double)woken->count;
}

static void describe_woken(struct buffer *out, const struct woken_thread *woken)
{
	buffer_printf(out, "%10.1f %8" PRIu64 "  ", woken->per_second, woken->count);
	describe_thread(out, woken->thread->name.comm, woken->thread);
	buffer_printf(out, "\n");
	for (size_t i = 0; i < MIN_OF(woken->places.count, MOST_PLACES); i++) {
		const struct wakeup_place *place = &woken->places.items[i];
		buffer_printf(out, "%10.1f %8" PRIu64 "    in ", rate_of(woken, place), place->count);
		describe_place(out, place->example->stack, true);
		if (place->has_several_wakers) {
			buffer_printf(out, "; woken by ");
			describe_thread(out, place->example->waking.thread->name.comm, NULL);
		} else if (woken->thread->input->has_wakers) {
			buffer_printf(out, "; ");
			describe_waking(out, &place->example->waking);
		}
		buffer_printf(out, "\n");
	}
	if (woken->places.count > MOST_PLACES)
		buffer_printf(out, "%23sand %zu smaller\n", "", woken->places.count - MOST_PLACES);
}

static void write_text(struct buffer *out, const struct overview *overview, const struct history *history,
                       const struct wakeups *wakeups)
{
	size_t count = wakeups->threads.count;
	buffer_printf(out, "# %" PRIu64 " wake-up%s of %zu thread%s: %.1f a second.", wakeups->count,
	              plural(wakeups->count), count, plural(count), wakeups->per_second);
	if (wakeups->own_count)
		buffer_printf(out, " Recording made %" PRIu64 " more.", wakeups->own_count);
	buffer_printf(out, "\n");
	describe_history(out, overview, history);
	if (count)
		buffer_printf(out, "#\n# A second %8s  Thread, where it slept, and what woke it\n", "Count");
	for (size_t i = 0; i < MIN_OF(count, MOST_THREADS); i++)
		describe_woken(out, &wakeups->threads.items[i]);
	if (count > MOST_THREADS)
		buffer_printf(out, "# Not shown: %zu more thread%s; see --json.\n", count - MOST_THREADS,
		              plural(count - MOST_THREADS));
}

static void write_woken(struct json *json, const struct woken_thread *woken)
{
	json_begin_object(json, NULL, JSON_INLINE);
	write_thread_members(json, woken->thread->name.comm, woken->thread);
	json_uint(json, "count", woken->count);
	json_fixed(json, "per_second", woken->per_second, 3);
	json_begin_array(json, "places", JSON_HANGING);
	vec_for_each(place, &woken->places) {
		json_begin_object(json, NULL, JSON_INLINE);
		json_uint(json, "count", place->count);
		json_fixed(json, "per_second", rate_of(woken, place), 3);
		json_string(json, "state", span_state_name(place->example->state));
		write_stack_members(json, place->example->stack);
		write_waking(json, "waker", &place->example->waking, !place->has_several_wakers);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_json(struct buffer *out, const struct overview *overview, const struct history *history,
                       const struct wakeups *wakeups)
{
	struct json json = json_readable(out);
	begin_history_object(&json, overview, history, "wakeups");
	json_uint(&json, "count", wakeups->count);
	json_fixed(&json, "per_second", wakeups->per_second, 3);
	json_uint(&json, "own_count", wakeups->own_count);
	json_begin_array(&json, "threads", JSON_LINES);
	vec_for_each(woken, &wakeups->threads)
		write_woken(&json, woken);
	json_end_array(&json);
	json_end_object(&json);
	json_finish(&json);
}

bool describe_wakeups(struct buffer *out, const struct overview *overview, const struct history *history,
                      bool as_json, struct error *err)
{
	if (!require_switches(history, "--wakeups", err))
		return false;
	AUTO_WAKEUPS struct wakeups wakeups = wakeups_of(history);
	(as_json ? write_json : write_text)(out, overview, history, &wakeups);
	return true;
}
