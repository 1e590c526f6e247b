#include "host/profile/filter.h"

#include <fnmatch.h>
#include <string.h>
#include <time.h>

#include "common/parse.h"
#include "host/base/typed_text.h"

#define NS_PER_MINUTE (60 * NS_PER_S)
#define SECONDS_PER_DAY 86400

void filter_free(struct filter *filter)
{
	vec_for_each(comm, &filter->comms)
		free(*comm);
	vec_free(&filter->comms);
	vec_for_each(file, &filter->files)
		free(*file);
	vec_free(&filter->files);
	vec_free(&filter->cpus);
	vec_free(&filter->pids);
	vec_free(&filter->tids);
	free(pointer_take(&filter->event));
}

static bool parse_time_of_day(char *text, uint64_t *ns)
{
	uint64_t hours, minutes, seconds_ns = 0;
	if (!parse_decimal(strsep(&text, ":"), &hours) || !text ||
	    !parse_decimal(strsep(&text, ":"), &minutes) ||
	    (text && (text[strspn(text, "0123456789.")] || !parse_duration(text, &seconds_ns))))
		return false;
	*ns = (hours * 60 + minutes) * NS_PER_MINUTE + seconds_ns;
	return hours < 24 && minutes < 60 && seconds_ns < NS_PER_MINUTE;
}

static bool parse_bound(char *text, struct time_bound *bound)
{
	*bound = (struct time_bound){ .kind = TIME_OPEN };
	text = trim_blanks(text);
	if (strchr(text, ':')) {
		bound->kind = TIME_OF_DAY;
		return parse_time_of_day(text, &bound->ns);
	}
	if (*text)
		bound->kind = *text == '+' ? TIME_FROM_START : TIME_MONOTONIC;
	return !*text || parse_duration(text + (*text == '+'), &bound->ns);
}

bool filter_parse_time(struct filter *filter, const char *text, struct error *err)
{
	AUTO_FREE char *copy = must_strdup(text);
	char *rest = copy;
	if (!parse_bound(strsep(&rest, ","), &filter->from) || !rest || !parse_bound(rest, &filter->to))
		return error_usage(
			err, "--time takes FROM,TO, each empty or like 812.5, +2s or 14:30:05, not '%s'",
			text);
	/* Times of day may span midnight. */
	if (filter->from.kind == filter->to.kind && filter->to.kind != TIME_OF_DAY &&
	    filter->from.ns > filter->to.ns)
		return error_usage(err, "--time %s ends before it starts", text);
	return true;
}

/* That time on the day which puts it nearest to the recording's start. */
static uint64_t resolve_time_of_day(uint64_t ns, uint64_t start, uint64_t start_realtime)
{
	time_t start_seconds = (time_t)(start_realtime / NS_PER_S);
	struct tm local = { 0 };
	localtime_r(&start_seconds, &local);
	int64_t seconds =
		(int64_t)(ns / NS_PER_S) - (local.tm_hour * 3600 + local.tm_min * 60 + local.tm_sec);
	if (llabs(seconds) > SECONDS_PER_DAY / 2)
		seconds += seconds < 0 ? SECONDS_PER_DAY : -SECONDS_PER_DAY;
	int64_t distance =
		seconds * (int64_t)NS_PER_S + (int64_t)(ns % NS_PER_S) - (int64_t)(start_realtime % NS_PER_S);
	return distance < 0 && (uint64_t)-distance > start ? 0 : start + (uint64_t)distance;
}

static uint64_t saturating_add(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static uint64_t resolve(struct time_bound bound, uint64_t start, uint64_t start_realtime)
{
	if (bound.kind == TIME_OF_DAY)
		return resolve_time_of_day(bound.ns, start, start_realtime);
	return saturating_add(bound.ns, bound.kind == TIME_FROM_START ? start : 0);
}

struct time_range filter_time_range(const struct filter *filter, uint64_t start, uint64_t start_realtime)
{
	struct time_range range = { resolve(filter->from, start, start_realtime), UINT64_MAX };
	/* `script` prints whole microseconds, and a sample is inside a range that ends at its printed time.
	 */
	if (filter->to.kind != TIME_OPEN)
		range.last = saturating_add(resolve(filter->to, start, start_realtime), NS_PER_US - 1);
	return range;
}

static bool passes_id(const id_list *ids, uint32_t id)
{
	vec_for_each(wanted, ids)
		if (*wanted == id)
			return true;
	return !ids->count;
}

bool filter_passes_thread(const struct filter *filter, uint32_t pid, uint32_t tid, const char *comm)
{
	if (!passes_id(&filter->pids, pid) || !passes_id(&filter->tids, tid))
		return false;
	vec_for_each(wanted, &filter->comms)
		if (!strcmp(*wanted, comm))
			return true;
	return !filter->comms.count;
}

bool filter_chooses_threads(const struct filter *filter)
{
	return filter->pids.count || filter->tids.count || filter->comms.count;
}

bool filter_passes_cpu(const struct filter *filter, uint32_t cpu)
{
	return !filter->cpus.count || cpu_list_has(&filter->cpus, cpu);
}

/* A name in brackets is no glob. */
static bool matches_file(const char *wanted, const char *name)
{
	return !strcmp(wanted, name) || (*wanted != '[' && !fnmatch(wanted, name, 0));
}

bool filter_passes_frames(const struct filter *filter, const struct frame *frames, size_t count)
{
	vec_for_each(wanted, &filter->files) {
		const char *path = count ? frames->location->function->file : "";
		if (matches_file(*wanted, path) || matches_file(*wanted, short_file_name(path)))
			return true;
	}
	return !filter->files.count;
}

/* What perf puts after an event's name: terms between slashes, as in "/period=9/u", or letters, as in ":ppp".
 */
static bool is_modifier(const char *text)
{
	const char *letters = *text == '/' ? strrchr(text, '/') + 1 : text + (*text == ':');
	return !*text || (letters != text && !letters[strspn(letters, "ukhpPGHSDIWebR")]);
}

bool filter_passes_event(const struct filter *filter, const char *name)
{
	size_t length = filter->event ? strlen(filter->event) : 0;
	return !filter->event || !fnmatch(filter->event, name, FNM_CASEFOLD) ||
	       (!strncasecmp(filter->event, name, length) && is_modifier(name + length));
}
