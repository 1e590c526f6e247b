#include "host/text/latency.h"

#include <assert.h>
#include <inttypes.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/wording/cells.h"

#define BAR_WIDTH 40
#define BUCKET_COUNT 33

static int compare_durations(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The smallest duration that this share of the calls do not exceed. */
static uint64_t percentile(const struct timed_function *function, size_t percent)
{
	assert(function->durations.count > 0);
	return function->durations.items[(function->durations.count * percent + 99) / 100 - 1];
}

/* 0, and then 1, 2, 5, 10, 20... microseconds. */
static uint64_t bucket_start(size_t bucket)
{
	if (!bucket)
		return 0;
	uint64_t start = NS_PER_US * (const uint64_t[]){ 1, 2, 5 }[(bucket - 1) % 3];
	for (size_t decade = (bucket - 1) / 3; decade; decade--)
		start *= 10;
	return start;
}

static void print_bound(FILE *out, uint64_t ns)
{
	if (ns >= NS_PER_S)
		fprintf(out, "%3" PRIu64 " s ", ns / NS_PER_S);
	else if (ns >= NS_PER_MS)
		fprintf(out, "%3" PRIu64 " ms", ns / NS_PER_MS);
	else
		fprintf(out, "%3" PRIu64 " us", ns / NS_PER_US);
}

struct histogram {
	size_t counts[BUCKET_COUNT], first, last, tallest;
};

static struct histogram histogram_of(const struct timed_function *function)
{
	struct histogram result = { .first = BUCKET_COUNT, .tallest = 1 };
	vec_for_each(duration, &function->durations) {
		while (result.last + 1 < BUCKET_COUNT && *duration >= bucket_start(result.last + 1))
			result.last++;
		result.counts[result.last]++;
		result.first = MIN_OF(result.first, result.last);
		result.tallest = MAX_OF(result.tallest, result.counts[result.last]);
	}
	return result;
}

static void print_histogram(FILE *out, const struct timed_function *function)
{
	const struct histogram histogram = histogram_of(function);
	const size_t *counts = histogram.counts, tallest = histogram.tallest;
	for (size_t i = histogram.first; i <= histogram.last; i++) {
		fputs("  ", out);
		print_bound(out, bucket_start(i));
		fputs(" to ", out);
		print_bound(out, bucket_start(i + 1));
		fprintf(out, " %9zu%s", counts[i], counts[i] ? " " : "");
		for (size_t width = (counts[i] * BAR_WIDTH + tallest - 1) / tallest; width; width--)
			fputc('#', out);
		fputc('\n', out);
	}
}

static uint64_t sort_and_sum(struct timed_function *function)
{
	uint64_t total = 0;
	vec_sort(&function->durations, compare_durations);
	vec_for_each(duration, &function->durations)
		total += *duration;
	return total;
}

static void print_function(FILE *out, struct timed_function *function)
{
	size_t count = function->durations.count;
	uint64_t total = sort_and_sum(function);
	AUTO_BUFFER struct buffer name = { 0 };
	escape_text(&name, function->name);
	fprintf(out, "%s: count %zu", buffer_text(&name), count);
	if (count)
		fprintf(out, ", total %s, p50 %s, p99 %s, max %s", fine_duration(total).text,
		        fine_duration(percentile(function, 50)).text,
		        fine_duration(percentile(function, 99)).text,
		        fine_duration(percentile(function, 100)).text);
	fputc('\n', out);
	print_histogram(out, function);
	if (function->unpaired_entries || function->unpaired_returns)
		fprintf(out,
		        "  Unpaired, and not counted: %" PRIu64 " without a return, %" PRIu64
		        " without an entry.\n",
		        function->unpaired_entries, function->unpaired_returns);
}

void latency_print(FILE *out, struct calls *calls)
{
	vec_for_each(function, &calls->functions) {
		if (function != calls->functions.items)
			fputc('\n', out);
		print_function(out, *function);
	}
}

static void write_histogram(struct json *json, const struct timed_function *function)
{
	const struct histogram histogram = histogram_of(function);
	json_begin_array(json, "histogram", JSON_INLINE);
	for (size_t i = histogram.first; i <= histogram.last; i++) {
		json_begin_object(json, NULL, JSON_INLINE);
		json_uint(json, "from_ns", bucket_start(i));
		json_uint(json, "to_ns", bucket_start(i + 1));
		json_uint(json, "count", histogram.counts[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_percentile(struct json *json, const char *key, const struct timed_function *function,
                             size_t percent)
{
	if (function->durations.count)
		json_uint(json, key, percentile(function, percent));
	else
		json_null(json, key);
}

static void write_function(struct json *json, struct timed_function *function)
{
	uint64_t total = sort_and_sum(function);
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "name", function->name);
	json_uint(json, "count", function->durations.count);
	json_uint(json, "total_ns", total);
	write_percentile(json, "p50_ns", function, 50);
	write_percentile(json, "p99_ns", function, 99);
	write_percentile(json, "max_ns", function, 100);
	json_uint(json, "unpaired_entries", function->unpaired_entries);
	json_uint(json, "unpaired_returns", function->unpaired_returns);
	write_histogram(json, function);
	json_end_object(json);
}

void latency_write_json(struct json *json, const char *key, struct calls *calls)
{
	json_begin_array(json, key, calls->functions.count ? JSON_LINES : JSON_INLINE);
	vec_for_each(function, &calls->functions)
		write_function(json, *function);
	json_end_array(json);
}

void latency_print_call(FILE *out, const struct call *call)
{
	AUTO_BUFFER struct buffer comm = { 0 };
	AUTO_BUFFER struct buffer name = { 0 };
	escape_text(&comm, call->comm);
	escape_text(&name, call->function->name);
	fprintf(out, "%16s %5" PRIu32 " %12s: %s took %s%s%s\n", buffer_text(&comm), call->tid,
	        seconds_text(call->start).text, buffer_text(&name), fine_duration(call->duration).text,
	        *call->arguments ? ": " : "", call->arguments);
}
