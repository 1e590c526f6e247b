#include "host/transport/shell_words.h"

#include <string.h>

#define BLANKS " \t\n"

static bool take_word(const char **text, struct buffer *word)
{
	char quote = 0;
	const char *next = *text;
	for (; *next && (quote || !strchr(BLANKS, *next)); next++) {
		if (quote ? *next == quote : *next == '\'' || *next == '"') {
			quote = (char)(quote ? 0 : *next);
			continue;
		}
		if (*next == '\\' && next[1] && (!quote || (quote == '"' && strchr("\"\\$`", next[1]))))
			next++;
		buffer_bytes(word, next, 1);
	}
	*text = next;
	return !quote;
}

bool shell_split(const char *text, word_list *words)
{
	while (*(text += strspn(text, BLANKS))) {
		AUTO_BUFFER struct buffer word = { 0 };
		if (!take_word(&text, &word))
			return false;
		vec_push(words, must_strdup(buffer_text(&word)));
	}
	return true;
}

void word_list_free(word_list *words)
{
	vec_for_each(word, words)
		free(*word);
	vec_free(words);
}

void shell_quote(struct buffer *out, const char *word)
{
	buffer_printf(out, " '");
	for (; *word; word++) {
		if (*word == '\'')
			buffer_printf(out, "'\\''");
		else
			buffer_bytes(out, word, 1);
	}
	buffer_printf(out, "'");
}
