#include "host/board/board_events.h"

#include <fnmatch.h>
#include <string.h>

#include "host/board/assistant.h"

bool board_read_pmus(struct board *board, struct pmus *pmus, struct error *err)
{
	AUTO_BUFFER struct buffer question = { 0 };
	buffer_varint(&question, QUESTION_PMUS);
	if (!assistant_answer(board, &question, &pmus->files, err))
		return false;
	pmus_read(pmus);
	return true;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

bool board_list_tracepoints(struct board *board, const char *glob, struct buffer *names, struct error *err)
{
	AUTO_BUFFER struct buffer question = { 0 };
	AUTO_BUFFER struct buffer answer = { 0 };
	AUTO_FREE char *start = must_strndup(glob, strcspn(glob, "*?[\\"));
	buffer_varint(&question, QUESTION_TRACEPOINTS);
	buffer_string(&question, start);
	if (!assistant_answer(board, &question, &answer, err))
		return false;
	VEC(const char *) matches = { 0 };
	for (struct cursor all = cursor_over(answer.data, answer.size); cursor_left(&all);) {
		const char *name = cursor_string(&all);
		if (!fnmatch(glob, name, FNM_CASEFOLD))
			vec_push(&matches, name);
	}
	vec_sort(&matches, compare_names);
	vec_for_each(name, &matches)
		buffer_string(names, *name);
	vec_free(&matches);
	return true;
}

static bool add_matches(struct board *board, const struct event_spec *glob, event_spec_list *specs,
                        struct error *err)
{
	AUTO_BUFFER struct buffer names = { 0 };
	if (!board_list_tracepoints(board, glob->tracepoint, &names, err))
		return false;
	for (struct cursor all = cursor_over(names.data, names.size); cursor_left(&all);) {
		const char *name = cursor_string(&all);
		vec_push(specs, (struct event_spec){ must_strdup(name), glob->request,
		                                     .tracepoint = must_strdup(name) });
	}
	return names.size ||
	       error_not_found(err, "no tracepoint of the board matches %s. 'xanalyze list' shows them",
	                       glob->tracepoint);
}

bool board_resolve_events(struct board *board, event_spec_list *specs, struct pmus *pmus, struct error *err)
{
	event_spec_list given = *specs;
	*specs = (event_spec_list){ 0 };
	bool ok = true;
	for (struct event_spec *spec = given.items; ok && spec < given.items + given.count; spec++) {
		if (event_spec_is_glob(spec)) {
			ok = add_matches(board, spec, specs, err);
			continue;
		}
		if (spec->pmu)
			ok = (pmus->files.size || board_read_pmus(board, pmus, err)) &&
			     pmus_resolve(pmus, spec, err);
		vec_push(specs, *spec);
		*spec = (struct event_spec){ 0 };
	}
	event_specs_free(&given);
	return ok;
}
