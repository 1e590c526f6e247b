#include "host/event/pmus.h"

#include <string.h>

#include "common/parse.h"
#include "host/base/typed_text.h"

static struct pmu *pmu_named(struct pmus *pmus, const char *name, size_t length)
{
	vec_for_each(pmu, &pmus->list)
		if (strlen(pmu->name) == length && !strncmp(pmu->name, name, length))
			return pmu;
	vec_push(&pmus->list, (struct pmu){ .name = must_strndup(name, length) });
	return &pmus->list.items[pmus->list.count - 1];
}

static void take_file(struct pmu *pmu, const char *path, const char *text)
{
	uint64_t type;
	if (!strcmp(path, "type") && parse_decimal(text, &type)) {
		pmu->type = (uint32_t)type;
	} else if (!strcmp(path, "cpus") || !strcmp(path, "cpumask")) {
		pmu->is_of_cores |= cpu_list_parse(text, &pmu->cpus) && !strcmp(path, "cpus");
	} else if (!strncmp(path, "format/", strlen("format/"))) {
		vec_push(&pmu->formats, (struct pmu_file){ path + strlen("format/"), text });
	} else if (!strncmp(path, "events/", strlen("events/")) &&
	           !strchr(path, '.')) { /* Such as NAME.unit. */
		vec_push(&pmu->events, (struct pmu_file){ path + strlen("events/"), text });
	}
}

static int compare_pmus(const void *left, const void *right)
{
	return strcmp(((const struct pmu *)left)->name, ((const struct pmu *)right)->name);
}

static int compare_files(const void *left, const void *right)
{
	return strcmp(((const struct pmu_file *)left)->name, ((const struct pmu_file *)right)->name);
}

void pmus_read(struct pmus *pmus)
{
	for (struct cursor files = cursor_over(pmus->files.data, pmus->files.size); cursor_left(&files);) {
		const char *path = cursor_string(&files), *text = cursor_string(&files),
			   *slash = strchr(path, '/');
		if (slash)
			take_file(pmu_named(pmus, path, (size_t)(slash - path)), slash + 1, text);
	}
	vec_sort(&pmus->list, compare_pmus);
	vec_for_each(pmu, &pmus->list)
		vec_sort(&pmu->events, compare_files);
}

void pmus_free(struct pmus *pmus)
{
	vec_for_each(pmu, &pmus->list) {
		free(pmu->name);
		vec_free(&pmu->cpus);
		vec_free(&pmu->formats);
		vec_free(&pmu->events);
	}
	vec_free(&pmus->list);
	buffer_free(&pmus->files);
}

const struct pmu *pmus_find(const struct pmus *pmus, const char *name)
{
	vec_for_each(pmu, &pmus->list)
		if (!strcasecmp(pmu->name, name))
			return pmu;
	return NULL;
}

size_t pmus_core_kind_count(const struct pmus *pmus)
{
	size_t count = 0;
	vec_for_each(pmu, &pmus->list)
		count += pmu->is_of_cores;
	return count;
}

static const char *find_text(const struct pmu_file *files, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (!strcasecmp(files[i].name, name))
			return files[i].text;
	return NULL;
}

/* A format such as "config:0-7,32-35" gives the bits that the value's own go to, lowest first. */
static bool place_value(struct event_request *request, const char *term, const char *format, uint64_t value,
                        struct error *err)
{
	static const char *const words[] = { "config:", "config1:", "config2:" };
	uint64_t *const configs[] = { &request->perf_config, &request->further_configs[0],
		                      &request->further_configs[1] };
	size_t word = 0;
	while (word < ARRAY_LEN(words) && strncmp(format, words[word], strlen(words[word])) != 0)
		word++;
	cpu_list bits = { 0 };
	bool is_readable = word < ARRAY_LEN(words) && cpu_list_parse(format + strlen(words[word]), &bits);
	size_t width = bits.count;
	for (size_t i = 0; is_readable && i < width; i++, value >>= 1) {
		is_readable = bits.items[i] < 64;
		uint64_t mask = is_readable ? BIT(bits.items[i]) : 0;
		*configs[word] = (*configs[word] & ~mask) | (value & 1 ? mask : 0);
	}
	vec_free(&bits);
	if (!is_readable)
		return error_set(err, "the event term %s has the format '%s', which xanalyze cannot set",
		                 term, format);
	return !value || error_usage(err, "the event term %s has only %zu bits", term, width);
}

static bool refuse_term(const struct pmu *pmu, const char *term, struct error *err)
{
	AUTO_BUFFER struct buffer terms = { 0 };
	vec_for_each(format, &pmu->formats)
		buffer_printf(&terms, "%s, ", format->name);
	return error_not_found(
		err,
		"%s has no event or term '%s'.\nIts terms are %sconfig, period, freq and name. 'xanalyze list %s' shows its events.",
		pmu->name, term, buffer_text(&terms), pmu->name);
}

/* A named event stands for terms of its own, in which a ? is for the user to fill in. */
// NOLINTNEXTLINE(misc-no-recursion): only once.
static bool take_terms(const struct pmu *pmu, struct event_spec *spec, const char *terms, bool is_named_event,
                       struct error *err)
{
	AUTO_FREE char *copy = must_strdup(terms);
	for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
		const char *term = trim_blanks(strsep(&value, "="));
		value = value ? trim_blanks(value) : NULL;
		if (!*term || (is_named_event && value && !strcmp(value, "?")))
			continue;
		const char *format = find_text(pmu->formats.items, pmu->formats.count, term);
		const char *event = is_named_event || value
		                            ? NULL
		                            : find_text(pmu->events.items, pmu->events.count, term);
		uint64_t number;
		bool is_known = true, ok;
		if (event)
			ok = take_terms(pmu, spec, event, true, err);
		else if (format)
			ok = event_term_number(term, value, &number, err) &&
			     place_value(&spec->request, term, format, number, err);
		else
			ok = event_spec_take_term(spec, term, value, &is_known, err);
		if (!ok || !is_known)
			return ok && refuse_term(pmu, term, err);
	}
	return true;
}

bool pmus_resolve(const struct pmus *pmus, struct event_spec *spec, struct error *err)
{
	const struct pmu *pmu = pmus_find(pmus, spec->pmu);
	if (pmu) {
		spec->request.perf_type = pmu->type;
		return take_terms(pmu, spec, spec->terms, false, err);
	}
	AUTO_BUFFER struct buffer names = { 0 };
	vec_for_each(other, &pmus->list)
		buffer_printf(&names, "%s%s", names.size ? ", " : "", other->name);
	return error_not_found(err, "the board has no PMU '%s'. It has %s", spec->pmu,
	                       names.size ? buffer_text(&names) : "none, or /sys is not mounted");
}
