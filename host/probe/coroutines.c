#include "host/probe/coroutines.h"

#include <dwarf.h>
#include <string.h>

#include "host/binary/source.h"
#include "host/probe/attributes.h"

bool symbol_continues_coroutine(const char *symbol)
{
	static const char *const words[] = { "actor", "resume", "destroy", "cleanup" };
	if (strncmp(symbol, "_Z", 2) != 0)
		return false;
	for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++) {
		size_t length = strcspn(dot + 1, ".");
		for (size_t i = 0; i < ARRAY_LEN(words); i++)
			if (strlen(words[i]) == length && !strncmp(dot + 1, words[i], length))
				return true;
	}
	return false;
}

static bool find_child(Dwarf_Die *function, const char *wanted, Dwarf_Die *out)
{
	Dwarf_Die declaration = *function;
	die_follow(function, DW_AT_abstract_origin, &declaration);
	die_for_each_child(child, &declaration) {
		const char *name = dwarf_diename(&child);
		if (name && !strcmp(name, wanted)) {
			*out = child;
			return true;
		}
	}
	return false;
}

/* gcc makes functions of its own to resume and destroy a coroutine. Each takes a pointer to its frame. */
static bool find_gcc_frame(Dwarf_Die *function, Dwarf_Die *frame)
{
	return die_flag(function, DW_AT_artificial) && find_child(function, "frame_ptr", frame) &&
	       die_follow(frame, DW_AT_type, frame) && die_follow(frame, DW_AT_type, frame);
}

bool call_continues_coroutine(Dwarf_Die *call, Dwarf_Die *caller)
{
	Dwarf_Die found;
	if (find_gcc_frame(call, &found))
		return true;
	/* clang describes it as the coroutine itself, but only a handle calls it. */
	const char *caller_name = die_linkage_name(caller);
	return caller_name && strstr(caller_name, "16coroutine_handleI") &&
	       find_child(call, "__promise", &found);
}

bool function_is_body_of(Dwarf_Die *function, Dwarf_Die *coroutine)
{
	Dwarf_Die frame;
	if (!function->addr || !find_gcc_frame(function, &frame))
		return false;
	const char *name = dwarf_diename(function), *coroutine_name = dwarf_diename(coroutine);
	if (!name || !coroutine_name || strcmp(name, coroutine_name))
		return false;
	/* The frame's type is named SYMBOL.Frame, which tells overloads apart. */
	const char *symbol = die_linkage_name(coroutine), *frame_name = dwarf_diename(&frame);
	return !symbol || (frame_name && !strncmp(frame_name, symbol, strlen(symbol)) &&
	                   frame_name[strlen(symbol)] == '.');
}
