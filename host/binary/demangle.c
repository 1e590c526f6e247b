#include "host/binary/demangle.h"

#include <ctype.h>
#include <string.h>

#include "host/base/alloc.h"
#include "host/binary/demangler.h"

/* Where ".WORD" is one of the name's dotted parts; or NULL. */
static const char *find_suffix(const char *name, const char *word)
{
	size_t length = strlen(word);
	for (const char *dot = name; *dot && (dot = strchr(dot + 1, '.'));) {
		if (strncmp(dot + 1, word, length) != 0)
			continue;
		const char *rest = dot + 1 + length;
		bool may_end = !strcmp(word, "cold") || !strcmp(word, "localalias");
		if (*rest == '.' ? may_end || isdigit((unsigned char)rest[1]) : may_end && !*rest)
			return dot;
	}
	return NULL;
}

size_t symbol_stem_length(const char *name)
{
	static const char *const words[] = { "constprop",  "isra", "part",   "cold",        "lto_priv",
		                             "localalias", "llvm", "__uniq", "specialized", "__part" };
	size_t length = strcspn(name, "@");
	for (size_t i = 0; i < ARRAY_LEN(words) && memchr(name, '.', length); i++) {
		const char *suffix = find_suffix(name, words[i]);
		if (suffix)
			length = MIN_OF(length, (size_t)(suffix - name));
	}
	return length;
}

bool symbol_is_cold(const char *name)
{
	return find_suffix(name, "cold") || find_suffix(name, "__part");
}

/* Go's linker sends a far call through NAME-trampN. */
static bool is_go_trampoline(const char *name)
{
	static const char word[] = "-tramp";
	const char *dash = strrchr(name, '-');
	if (!dash || strncmp(dash, word, strlen(word)) != 0)
		return false;
	const char *number = dash + strlen(word), *rest = number + strspn(number, "0123456789");
	return rest > number && (!*rest || !strcmp(rest, ".abi0"));
}

bool symbol_is_fragment(const char *name)
{
	if (symbol_is_cold(name) || find_suffix(name, "part") || is_go_trampoline(name))
		return true;
	/* A thunk adjusts `this` and goes on; a deleting destructor calls the ordinary one. */
	return !strncmp(name, "_ZTh", 4) || !strncmp(name, "_ZTv", 4) || !strncmp(name, "_ZTc", 4) ||
	       (strstr(name, "D0Ev") && is_gnu_v3_mangled_dtor(name) == gnu_v3_deleting_dtor);
}

char *demangle(const char *name, enum demangle_form form)
{
	if (strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0)
		return NULL;
	AUTO_FREE char *stem = must_strndup(name, symbol_stem_length(name));
	int options = DMGL_ANSI | (form == DEMANGLE_SIGNATURE ? DMGL_PARAMS | DMGL_RET_DROP : 0);
	/* Rust's older names are also valid C++ ones, so it goes first. */
	return rust_demangle(stem, options) ?: cplus_demangle_v3(stem, options);
}
