#include "host/event/event_spec.h"

#include <ctype.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

#include "host/base/intern.h"
#include "host/base/typed_text.h"
#include "host/probe/name_pattern.h"
#include "host/recording/event_names.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define ALL_EXCLUSIONS (EXCLUDES_USER | EXCLUDES_KERNEL | EXCLUDES_HYPERVISOR)

bool event_term_number(const char *term, const char *value, uint64_t *number, struct error *err)
{
	*number = 1;
	if (!value)
		return true;
	char *end;
	errno = 0;
	*number = strtoull(value, &end, strncasecmp(value, "0x", 2) ? 10 : 16);
	return (isdigit((unsigned char)*value) && !*end && !errno) ||
	       error_usage(err, "the event term %s takes a number, not '%s'", term, value);
}

bool event_spec_take_term(struct event_spec *spec, const char *term, const char *value, bool *is_known,
                          struct error *err)
{
	struct event_request *request = &spec->request;
	const struct {
		const char *name;
		uint64_t *number;
	} numbers[] = {
		{ "config", &request->perf_config },
		{ "config1", &request->further_configs[0] },
		{ "config2", &request->further_configs[1] },
		{ "period", &request->period },
		{ "freq", &request->frequency },
	};
	*is_known = true;
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		if (!strcasecmp(term, numbers[i].name))
			return event_term_number(term, value, numbers[i].number, err);
	*is_known = !strcasecmp(term, "name") && value && *value;
	if (*is_known) {
		free(spec->name);
		spec->name = must_strdup(value);
	}
	return true;
}

static bool take_common_terms(struct event_spec *spec, char *terms, struct error *err)
{
	for (char *value; (value = strsep(&terms, ","));) {
		const char *term = trim_blanks(strsep(&value, "="));
		bool is_known = true;
		if (*term &&
		    !event_spec_take_term(spec, term, value ? trim_blanks(value) : NULL, &is_known, err))
			return false;
		if (!is_known)
			return error_usage(err, "that event takes the terms period, freq and name; not '%s'",
			                   term);
	}
	return true;
}

/* To name a side is to leave the others out. */
static bool take_modifiers(struct event_spec *spec, const char *letters, struct error *err)
{
	unsigned named = 0;
	for (; *letters; letters++) {
		if (tolower(*letters) == 'u')
			named |= EXCLUDES_USER;
		else if (tolower(*letters) == 'k')
			named |= EXCLUDES_KERNEL;
		else if (*letters == 'h')
			named |= EXCLUDES_HYPERVISOR;
		else if (tolower(*letters) == 'p')
			spec->asks_for_precision = true;
		else if (*letters != 'H')
			return error_usage(err,
			                   "the event %s has the modifier '%c'. There are u, k, h, H and p",
			                   spec->name, *letters);
	}
	spec->request.modifiers = named ? ALL_EXCLUSIONS & ~named : 0;
	return true;
}

static bool take_plain_name(struct event_spec *spec, const char *name)
{
	struct event_request *request = &spec->request;
	if (event_from_name(name, &request->perf_type, &request->perf_config))
		return true;
	if (tolower(*name) != 'r')
		return false;
	const char *digits = name + (strncasecmp(name + 1, "0x", 2) ? 1 : 3);
	size_t length = strspn(digits, HEX_DIGITS);
	request->perf_type = PERF_TYPE_RAW;
	request->perf_config = strtoull(digits, NULL, 16);
	return length && length <= 16 && !digits[length];
}

static void suggest_name(const char *wanted, struct buffer *hint)
{
	AUTO_FREE char *plain = must_strndup(wanted, strcspn(wanted, ":/"));
	AUTO_BUFFER struct buffer name = { 0 };
	struct suggestions near = { .wanted = plain };
	struct interner names = { 0 };
	for (size_t i = 0; event_name_at(i, &name); i++)
		suggestions_offer(&near, intern(&names, buffer_text(&name)));
	suggestions_keep_nearest(&near);
	suggestions_text(&near, hint);
	interner_free(&names);
}

static bool refuse_name(const struct event_spec *spec, struct error *err)
{
	AUTO_BUFFER struct buffer names = { 0 };
	suggest_name(spec->name, &names);
	if (names.size)
		return error_usage(err, "unknown event '%s'%s", spec->name, buffer_text(&names));
	event_names_list(&names);
	return error_usage(
		err,
		"unknown event '%s'. 'xanalyze list' shows the events that a board has. -e takes group:tracepoint, rNNN, PMU/NAME/, or a cache event such as LLC-load-misses. It also takes %s",
		spec->name, buffer_text(&names));
}

static bool take_tracepoint(struct event_spec *spec, const char *group, const char *name)
{
	spec->request.kind = EVENT_TRACEPOINT;
	spec->request.perf_type = PERF_TYPE_TRACEPOINT;
	spec->request.perf_config = 0;
	spec->tracepoint = must_asprintf("%s:%s", group, name);
	return *group && name[strspn(name, "ukhp")];
}

/* NAME, GROUP:NAME or PMU; then perhaps /TERMS/; and then modifiers, after a colon unless there are terms. */
static bool parse_spec(struct event_spec *spec, char *text, struct error *err)
{
	if (strpbrk(text, "{}"))
		return error_usage(err, "events cannot be grouped. Leave out the braces");
	char *head = strsep(&text, "/"), *terms = strsep(&text, "/");
	if (terms && !text)
		return error_usage(err, "the event %s lacks its closing slash", spec->name);
	const char *first = strsep(&head, ":");
	bool is_plain = take_plain_name(spec, first), is_on_pmu = !is_plain && !head && terms && *first;
	if (!is_plain && !is_on_pmu && !(head && take_tracepoint(spec, first, strsep(&head, ":"))))
		return refuse_name(spec, err);
	AUTO_FREE char *letters = must_asprintf("%s%s", head ?: "", text ? text + (*text == ':') : "");
	if (!take_modifiers(spec, letters, err))
		return false;
	if (!is_on_pmu)
		return take_common_terms(spec, terms, err);
	spec->request.perf_config = 0;
	spec->pmu = must_strdup(first);
	spec->terms = must_strdup(terms);
	return true;
}

bool event_specs_parse(const char *text, event_spec_list *specs, struct error *err)
{
	for (;;) {
		size_t length = 0;
		for (bool is_in_terms = false; text[length] && (is_in_terms || text[length] != ','); length++)
			is_in_terms ^= text[length] == '/';
		AUTO_FREE char *item = must_strndup(text, length);
		char *trimmed = trim_blanks(item);
		vec_push(specs, (struct event_spec){ .name = must_strdup(trimmed) });
		if (!parse_spec(&specs->items[specs->count - 1], trimmed, err))
			return false;
		if (!text[length])
			return true;
		text += length + 1;
	}
}

void event_specs_free(event_spec_list *specs)
{
	vec_for_each(spec, specs) {
		free(spec->name);
		free(spec->tracepoint);
		free(spec->pmu);
		free(spec->terms);
	}
	vec_free(specs);
}

bool event_spec_is_glob(const struct event_spec *spec)
{
	return spec->tracepoint && strpbrk(spec->tracepoint, "*?[");
}
