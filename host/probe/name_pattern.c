#include "host/probe/name_pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define MAX_COMPARED_LENGTH 128

size_t identifier_length(const char *text)
{
	size_t length = 0;
	while (text[length] == '_' || isalpha((unsigned char)text[length]) ||
	       (length && isdigit((unsigned char)text[length])))
		length++;
	return length;
}

size_t operator_length(const char *text)
{
	/* Longer ones first. */
	static const char *const symbols[] = { "<=>", "<<=", ">>=", "->*", "()", "[]", "->", "<<", ">>",
		                               "++",  "--",  "&&",  "||",  "==", "!=", "<=", ">=", "+=",
		                               "-=",  "*=",  "/=",  "%=",  "&=", "|=", "^=" };
	size_t length = strlen("operator");
	if (strncmp(text, "operator", length) != 0 || identifier_length(text) != length)
		return 0;
	const char *rest = text + length;
	for (size_t i = 0; i < ARRAY_LEN(symbols); i++)
		if (!strncmp(rest, symbols[i], strlen(symbols[i])))
			return length + strlen(symbols[i]);
	if (*rest && strchr("+-*/%&|^~!=<>,", *rest))
		return length + 1;
	/* new, delete, or a conversion. */
	return *rest == ' ' && identifier_length(rest + 1) ? length + 1 + identifier_length(rest + 1) : 0;
}

/* Leaves out what people do not type: blanks, ABI tags and unnamed namespaces; and template arguments. */
static char *simplified(const char *name, bool keeps_templates)
{
	static const char unnamed[] = "(anonymous namespace)::";
	char *out = must_calloc(strlen(name) + 1, 1), *end = out;
	unsigned depth = 0;
	while (*name) {
		if (!strncmp(name, unnamed, strlen(unnamed))) {
			name += strlen(unnamed);
		} else if (!strncmp(name, "[abi:", 5) && strchr(name, ']')) {
			name = strchr(name, ']') + 1;
		} else {
			bool opens = *name == '<', closes = *name == '>' && depth;
			depth += opens;
			for (size_t left = operator_length(name) ?: identifier_length(name) ?: 1; left; left--, name++)
				if (*name != ' ' && (keeps_templates || !depth))
					*end++ = *name;
			depth -= closes;
		}
	}
	return out;
}

/* The first place after `text`, outside all brackets, that starts with `mark`; or NULL. */
static const char *find_outside_brackets(const char *text, const char *mark)
{
	for (int depth = 0; *text; text += operator_length(text) ?: identifier_length(text) ?: 1) {
		if (!depth && !strncmp(text, mark, strlen(mark)))
			return text;
		depth += (strchr("(<{", *text) != NULL) - (strchr(")>}", *text) != NULL);
	}
	return NULL;
}

static const char *last_component(const char *name)
{
	for (const char *colons; (colons = find_outside_brackets(name, "::"));)
		name = colons + 2;
	return name;
}

size_t plain_name_length(const char *name)
{
	size_t tilde = *name == '~', length = identifier_length(name + tilde);
	return length && strchr("<", name[tilde + length]) ? tilde + length : 0;
}

char *name_identifier(const char *name)
{
	AUTO_FREE char *simple = simplified(name, false);
	const char *last = last_component(simple);
	return plain_name_length(last) ? must_strndup(last, plain_name_length(last)) : NULL;
}

/* Cuts the parameter list off a simplified name, and returns a copy of it; or NULL. */
static char *take_parameters(char *name)
{
	const char *last = last_component(name), *opening = find_outside_brackets(last, "(");
	if (!opening || opening == last || find_outside_brackets(opening, "."))
		return NULL;
	char *parameters =
		strncmp(opening, "(void)", 6) ? must_strdup(opening) : must_asprintf("(%s", opening + 5);
	name[opening - name] = '\0';
	return parameters;
}

struct name_pattern name_pattern_make(const char *text)
{
	struct name_pattern pattern = { .is_anchored = !strncmp(text, "::", 2) };
	pattern.text = simplified(text + (pattern.is_anchored ? 2 : 0), true);
	pattern.parameters = take_parameters(pattern.text);
	pattern.is_glob = find_outside_brackets(pattern.text, "*") ||
	                  find_outside_brackets(pattern.text, "?") ||
	                  find_outside_brackets(pattern.text, "[") || strstr(pattern.text, "<*>");
	const char *last = last_component(pattern.text);
	size_t length = plain_name_length(last);
	/* What starts with "operator" may have lost its blanks. */
	if (!pattern.is_glob && length && !strstr(pattern.text, "operator"))
		pattern.identifier = must_strndup(last, length);
	return pattern;
}

void name_pattern_free(struct name_pattern *pattern)
{
	free(pattern->text);
	free(pattern->identifier);
	free(pattern->parameters);
}

static enum name_match match_name(const struct name_pattern *pattern, const char *name)
{
	enum name_match best = MATCH_NONE;
	for (const char *tail = name; tail;) {
		if (!strcmp(pattern->text, tail))
			return tail == name ? MATCH_EXACT : MATCH_UNQUALIFIED;
		if (!best && pattern->is_glob && !fnmatch(pattern->text, tail, 0))
			best = tail == name ? MATCH_GLOB : MATCH_GLOB_UNQUALIFIED;
		tail = pattern->is_anchored || !strchr(tail, ':') ? NULL : find_outside_brackets(tail, "::");
		tail = tail ? tail + 2 : NULL;
	}
	return best;
}

/* A pattern may stop before qualifiers such as const. */
static bool parameters_match(const char *wanted, const char *signature)
{
	AUTO_FREE char *whole = simplified(signature, true);
	AUTO_FREE char *parameters = take_parameters(whole);
	size_t length = strlen(wanted);
	return parameters && !strncmp(parameters, wanted, length) &&
	       (!parameters[length] || wanted[length - 1] == ')');
}

enum name_match name_pattern_match(const struct name_pattern *pattern, const char *name,
                                   const char *signature)
{
	if (pattern->identifier && !strstr(name, pattern->identifier))
		return MATCH_NONE;
	enum name_match match;
	if (strpbrk(name, " <[")) {
		AUTO_FREE char *with_templates = simplified(name, true);
		AUTO_FREE char *without = simplified(name, false);
		enum name_match first = match_name(pattern, with_templates),
				second = match_name(pattern, without);
		match = MAX_OF(first, second);
	} else {
		match = match_name(pattern, name);
	}
	if (match && pattern->parameters && !(signature && parameters_match(pattern->parameters, signature)))
		return MATCH_NONE;
	return match;
}

bool path_matches(const char *wanted, const char *path)
{
	while (!strncmp(wanted, "./", 2))
		wanted += 2;
	for (const char *tail = path; tail; tail = strchr(tail, '/'), tail = tail ? tail + 1 : NULL)
		if (!strcmp(wanted, tail) || !fnmatch(wanted, tail, FNM_PATHNAME))
			return true;
	return false;
}

static bool is_same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of two letters that turn one into the other, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][MAX_COMPARED_LENGTH + 1];
	if (a_length > MAX_COMPARED_LENGTH || b_length > MAX_COMPARED_LENGTH)
		return MAX_COMPARED_LENGTH;
	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i - 1) % 3], *two_above = rows[(i + 1) % 3];
		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			row[j] = MIN_OF(above[j - 1] + !is_same_letter(a[i - 1], b[j - 1]),
			                MIN_OF(row[j - 1], above[j]) + 1);
			if (i > 1 && j > 1 && is_same_letter(a[i - 1], b[j - 2]) &&
			    is_same_letter(a[i - 2], b[j - 1]))
				row[j] = MIN_OF(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

/* Compares only the last components, without parameters. SIZE_MAX if they are not alike. */
static size_t name_distance(const char *wanted, const char *name)
{
	wanted = last_component(wanted);
	name = last_component(name);
	size_t wanted_length = operator_length(wanted) ?: strcspn(wanted, "(<");
	size_t length = operator_length(name) ?: strcspn(name, "(<");
	size_t limit = MIN_OF(wanted_length / 4 + 1, 3),
	       distance = edit_distance(wanted, wanted_length, name, length);
	if (distance <= limit || (wanted_length >= 4 && memmem(name, length, wanted, wanted_length)))
		return distance;
	return SIZE_MAX;
}

void suggestions_offer(struct suggestions *suggestions, const char *name)
{
	size_t distance = name_distance(suggestions->wanted, name), place = 0;
	if (distance == SIZE_MAX)
		return;
	for (size_t i = 0; i < suggestions->count; i++) {
		if (!strcmp(suggestions->best[i].name, name))
			return;
		place += suggestions->best[i].distance <= distance;
	}
	if (place == ARRAY_LEN(suggestions->best))
		return;
	suggestions->count = MIN_OF(suggestions->count + 1, ARRAY_LEN(suggestions->best));
	for (size_t i = suggestions->count - 1; i > place; i--)
		suggestions->best[i] = suggestions->best[i - 1];
	suggestions->best[place].name = name;
	suggestions->best[place].distance = distance;
}

void suggestions_keep_nearest(struct suggestions *suggestions)
{
	while (suggestions->count &&
	       suggestions->best[suggestions->count - 1].distance > suggestions->best[0].distance)
		suggestions->count--;
}

const char *suggestions_text(const struct suggestions *suggestions, struct buffer *storage)
{
	for (size_t i = 0; i < suggestions->count; i++)
		buffer_printf(storage, "%s%s%s", i ? ", " : "; did you mean ", suggestions->best[i].name,
		              i + 1 == suggestions->count ? "?" : "");
	return buffer_text(storage);
}
