#include "host/page/flame_cpus.h"

#include "host/history/cpu_tracks.h"
#include "host/wording/cpu_users.h"

#define MAX_EXACT_ITEMS 20000 /* Of each kind, over all of a recording's CPUs. */

struct user_set {
	struct map numbers;
	VEC(const struct cpu_user *) list;
};

static size_t user_number(struct user_set *users, const struct cpu_user *user)
{
	size_t number = map_number(&users->numbers, key_of(user), 0);
	if (number > users->list.count)
		vec_push(&users->list, user);
	return number - 1;
}

/* Where there are too many, neighbours that fit in `grain` together become one. */
static void write_track(struct json *json, struct user_set *users, const cpu_track *track, uint64_t origin,
                        size_t most)
{
	const struct track_item *past = track->items + track->count;
	uint64_t grain =
		track->count > most ? 2 * (past[-1].interval.end - track->items[0].interval.start) / most : 0;
	for (const struct track_item *first = track->items, *next; first < past; first = next) {
		uint64_t start = first->interval.start, busy = interval_length(first->interval);
		for (next = first + 1; next < past && next->interval.end - start <= grain; next++)
			busy += interval_length(next->interval);
		json_begin_array(json, NULL, JSON_INLINE);
		json_uint(json, NULL, start - origin);
		json_uint(json, NULL, next[-1].interval.end - start);
		json_uint(json, NULL,
		          next - first > 1 ? (size_t)(next - first) : user_number(users, first->user));
		if (next - first > 1)
			json_uint(json, NULL, busy);
		json_end_array(json);
	}
}

static void write_lane(struct json *json, struct user_set *users, const struct history_input *input,
                       const struct cpu_lane *lane)
{
	static const char *const keys[CPU_TRACK_COUNT] = { "threads", "interrupts" };
	struct interval shown = input->shown;
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "board", input->board);
	json_uint(json, "cpu", lane->cpu);
	for (enum cpu_track_kind kind = 0; kind < CPU_TRACK_COUNT; kind++) {
		cpu_track track =
			cpu_track_of(input, lane, kind, &(interval_list){ .items = &shown, .count = 1 });
		json_begin_array(json, keys[kind], JSON_INLINE);
		if (track.count)
			write_track(json, users, &track, input->start,
			            MAX_OF(MAX_EXACT_ITEMS / input->cpus->lanes.count, 1));
		json_end_array(json);
		vec_free(&track);
	}
	json_end_object(json);
}

static void write_users(struct json *json, const struct user_set *users)
{
	AUTO_BUFFER struct buffer priority = { 0 };
	json_begin_array(json, "cpuUsers", JSON_INLINE);
	vec_for_each(user, &users->list) {
		buffer_clear(&priority);
		describe_priority(&priority, *user);
		json_begin_array(json, NULL, JSON_INLINE);
		json_string(json, NULL, cpu_user_kind_name((*user)->kind));
		json_string(json, NULL, (*user)->name);
		json_uint(json, NULL, (*user)->tid);
		json_string(json, NULL, buffer_text(&priority));
		json_end_array(json);
	}
	json_end_array(json);
}

void flame_cpus_json(struct json *json, const struct history *history)
{
	struct user_set users = { 0 };
	bool is_whole_system = false;
	json_begin_array(json, "cpus", JSON_INLINE);
	vec_for_each(input, &history->inputs) {
		is_whole_system |=
			(*input)->whole_system.cpu_count && !filter_chooses_threads((*input)->filter);
		for (size_t i = 0; (*input)->cpus && i < (*input)->cpus->lanes.count; i++)
			write_lane(json, &users, *input, (*input)->cpus->lanes.items[i]);
	}
	json_end_array(json);
	json_new_line(json);
	write_users(json, &users);
	json_bool(json, "cpusFirst", is_whole_system);
	map_free(&users.numbers);
	vec_free(&users.list);
}
