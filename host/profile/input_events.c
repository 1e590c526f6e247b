#include "host/profile/input_events.h"

#include <string.h>

#include "common/format/heap_record.h"
#include "host/base/message.h"
#include "host/recording/event_names.h"

/* They mostly come in order. */
static void add_by_index(struct overview *overview, struct event *event)
{
	vec_push(&overview->events, event);
	struct event **place = &overview->events.items[overview->events.count - 1];
	for (; place > overview->events.items && place[-1]->info.index > event->info.index; place--)
		*place = place[-1];
	*place = event;
}

/* Two sites of one probe, or one event of two inputs. */
static bool belong_together(const struct input_events *events, const struct event *earlier,
                            const struct event *event)
{
	const struct probe_meaning *its = event_meaning(earlier), *meaning = event_meaning(event);
	if (earlier->info.name != event->info.name)
		return false;
	if (meaning && its)
		return its->role == meaning->role;
	return !meaning && !its && earlier->info.index < events->first_index;
}

/* The same event on another kind of CPU, or NULL. One that was asked for twice must not count twice. */
static struct event *twin_on_other_pmu(const struct input_events *events, const struct event *event)
{
	struct event *twin = NULL;
	vec_for_each(earlier, &events->overview->events) {
		if ((*earlier)->info.name == event->info.name)
			return NULL;
		if (!twin && (*earlier)->name_without_pmu == event->name_without_pmu &&
		    (*earlier)->passes_filter == event->passes_filter)
			twin = *earlier;
	}
	return twin;
}

static void find_leader(const struct input_events *events, struct event *event)
{
	event->leader = event;
	vec_for_each(earlier, &events->overview->events) {
		if (belong_together(events, *earlier, event)) {
			event->leader = (*earlier)->leader;
			return;
		}
	}
	struct event *twin = event->name_without_pmu ? twin_on_other_pmu(events, event) : NULL;
	if (twin) {
		event->leader = twin->leader;
		event->is_summed_over_pmus = event->leader->is_summed_over_pmus = true;
	}
}

struct event *input_events_add(struct input_events *events, const struct event_info *info)
{
	if (info->index >= MAX_EVENTS || events->by_index[info->index])
		return NULL;
	if (event_kind_is_of_death(info->kind)) {
		struct event *hidden = map_get_or_new(&events->of_deaths, info->index, 0, sizeof(*hidden));
		hidden->info =
			(struct event_info){ info->index, info->kind, "", .stack_mode = info->stack_mode };
		return NULL;
	}
	struct event *event = must_calloc(1, sizeof(*event));
	event->info = *info;
	event->info.index += events->first_index;
	event->info.name = intern(&events->strings, info->name);
	event->info.format = intern(&events->strings, info->format ?: "");
	event->info.host_note =
		info->host_note_size ? must_memdup(info->host_note, info->host_note_size) : NULL;
	struct error why;
	if (*event->info.format &&
	    !hit_decoder_new(&event->info, &events->overview->machine, &event->decoder, &why))
		message_warning("the fields of %s cannot be read: %s", event->info.name, why.text);
	event->passes_filter = filter_passes_event(events->overview->filter, info->name);
	AUTO_FREE char *without_pmu = event_name_without_pmu(info->name);
	if (without_pmu) {
		event->name_without_pmu = intern(&events->strings, without_pmu);
		event->passes_filter |= filter_passes_event(events->overview->filter, without_pmu);
	}
	find_leader(events, event);
	events->by_index[info->index] = event;
	if (info->kind == EVENT_HEAP && info->perf_config == HEAP_BY_PROBES)
		events->probed_heap = event;
	add_by_index(events->overview, event);
	return event;
}

void input_events_forget(struct input_events *events)
{
	const struct overview *overview = events->overview;
	if (overview->events.count)
		events->first_index = overview->events.items[overview->events.count - 1]->info.index + 1;
	events->probed_heap = NULL;
	memset(events->by_index, 0, sizeof(events->by_index));
	map_free_with_values(&events->of_deaths);
}

void input_events_free(struct input_events *events)
{
	map_free_with_values(&events->of_deaths);
	interner_free(&events->strings);
}
