#include "common/parse.h"

#include <string.h>

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

/* Whether the text is that lower-case unit, apart from its case and the blanks before it. */
static bool is_unit(const char *text, const char *unit)
{
	for (text = skip_blanks(text); *unit; text++, unit++)
		if ((*text | ' ') != *unit)
			return false;
	return !*text;
}

static bool take_digits(const char **text, uint64_t *value)
{
	*value = 0;
	for (; is_digit(**text); ++*text)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, **text - '0', value))
			return false;
	return true;
}

bool parse_decimal(const char *text, uint64_t *value)
{
	return is_digit(*text) && take_digits(&text, value) && !*text;
}

bool parse_duration(const char *text, uint64_t *ns)
{
	static const struct {
		char suffix[4];
		uint64_t ns;
	} units[] = {
		{ "ns", 1 },      { "us", NS_PER_US },    { "ms", NS_PER_MS },      { "s", NS_PER_S },
		{ "", NS_PER_S }, { "m", 60 * NS_PER_S }, { "h", 3600 * NS_PER_S },
	};
	uint64_t whole;
	if (!is_digit(text[*text == '.']) || !take_digits(&text, &whole))
		return false;
	const char *fraction = *text == '.' ? text + 1 : text;
	const char *suffix = fraction + strspn(fraction, "0123456789");
	for (size_t i = 0; i < ARRAY_LEN(units); i++) {
		if (!is_unit(suffix, units[i].suffix))
			continue;
		uint64_t part = 0;
		for (uint64_t scale = units[i].ns / 10; fraction < suffix; scale /= 10)
			part += (uint64_t)(*fraction++ - '0') * scale;
		return !__builtin_mul_overflow(whole, units[i].ns, ns) &&
		       !__builtin_add_overflow(*ns, part, ns);
	}
	return false;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "kmg";
	if (!is_digit(*text) || !take_digits(&text, bytes))
		return false;
	text = skip_blanks(text);
	const char *unit = *text ? strchr(units, *text | ' ') : NULL;
	text += unit != NULL;
	text += unit && (*text | ' ') == 'i';
	uint64_t scale = unit ? UINT64_C(1) << 10 * (unit - units + 1) : 1;
	return (is_unit(text, "") || is_unit(text, "b")) && !__builtin_mul_overflow(*bytes, scale, bytes);
}
