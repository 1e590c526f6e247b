#include "host/history/cpu_tracks.h"

static void extend(cpu_track *track, struct interval part, const struct cpu_user *user)
{
	struct track_item *last = track->count ? &track->items[track->count - 1] : NULL;
	if (!user || user->kind == USER_IDLE || !interval_length(part))
		return;
	if (last && last->user == user && last->interval.end == part.start)
		last->interval.end = part.end;
	else
		vec_push(track, (struct track_item){ part, user });
}

cpu_track cpu_track_of(const struct history_input *input, const struct cpu_lane *lane,
                       enum cpu_track_kind kind, const interval_list *intervals)
{
	cpu_track track = { 0 };
	if (!filter_passes_cpu(input->filter, lane->cpu))
		return track;
	vec_for_each(interval, intervals) {
		struct interval shown = interval_overlap(*interval,
		                                         (struct interval){ input->start, input->end }),
				part;
		for_each_slice_in(slice, part, lane, shown)
			extend(&track, part, kind == TRACK_OF_THREADS ? slice->thread : slice->interrupt);
	}
	return track;
}
