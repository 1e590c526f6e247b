#include "host/hit/print_format.h"

#include <ctype.h>
#include <string.h>

#define MAX_TEXT (32 * KIB)
#define MAX_NESTING 32

/* Returns what follows the string's closing quote, or NULL. */
static const char *skip_string(const char *text)
{
	for (text++; *text != '"'; text++) {
		if (!*text || (*text == '\\' && !*++text))
			return NULL;
		if (*text != '%')
			continue;
		/* A huge width exhausts memory, and the kernel's own forms of %p read through their argument.
		 */
		size_t flags = strspn(text + 1, "#-+ .0123456789");
		char conversion = text[1 + flags];
		if (flags > 4 || conversion == '*' ||
		    (conversion == 'p' && isalpha((unsigned char)text[2 + flags]) &&
		     !strchr("sSfF", text[2 + flags])))
			return NULL;
	}
	return text + 1;
}

bool print_format_is_safe(const char *text)
{
	if (*text != '"' || strlen(text) > MAX_TEXT)
		return false;
	int nesting = 0;
	while (text && *text) {
		if (*text == '"') {
			text = skip_string(text);
			continue;
		}
		nesting += (*text == '(' || *text == '{') - (*text == ')' || *text == '}');
		if (*text == '/' || *text == '%' || *text == '\'' || nesting < 0 || nesting > MAX_NESTING)
			return false;
		text++;
	}
	return text && !nesting;
}

static bool is_sound(struct tep_event *event, const struct tep_print_arg *arg, unsigned depth);

static bool is_sound_operation(struct tep_event *event, const struct tep_print_arg_op *op, unsigned depth)
{
	if (!op->op || !op->right)
		return false;
	if (!strcmp(op->op, "[")) {
		const char *index = op->right->type == TEP_PRINT_ATOM ? op->right->atom.atom : NULL;
		if (!index || strlen(index) > 2 || !op->left || op->left->type != TEP_PRINT_FIELD)
			return false;
	}
	if (!strcmp(op->op, "?") && op->right->type != TEP_PRINT_OP)
		return false;
	return is_sound(event, op->left, depth + 1) && is_sound(event, op->right, depth + 1);
}

static bool is_sound(struct tep_event *event, const struct tep_print_arg *arg, unsigned depth)
{
	if (!arg || depth > 4 * MAX_NESTING)
		return false;
	switch (arg->type) {
	case TEP_PRINT_NULL:
		return true;
	case TEP_PRINT_ATOM:
		return arg->atom.atom;
	case TEP_PRINT_FIELD:
		return arg->field.name && tep_find_any_field(event, arg->field.name);
	case TEP_PRINT_STRING:
		return arg->string.string && tep_find_any_field(event, arg->string.string);
	case TEP_PRINT_FLAGS:
		return is_sound(event, arg->flags.field, depth + 1);
	case TEP_PRINT_SYMBOL:
		return is_sound(event, arg->symbol.field, depth + 1);
	case TEP_PRINT_TYPE:
		return arg->typecast.type && is_sound(event, arg->typecast.item, depth + 1);
	case TEP_PRINT_OP:
		return is_sound_operation(event, &arg->op, depth);
	default:
		return false;
	}
}

bool print_format_fits_fields(struct tep_event *event)
{
	const struct tep_format_field *type = tep_find_common_field(event, "common_type");
	if (!type || type->offset != 0 || type->size != 2)
		return false;
	for (const struct tep_print_arg *arg = event->print_fmt.args; arg; arg = arg->next)
		if (!is_sound(event, arg, 0))
			return false;
	return true;
}
