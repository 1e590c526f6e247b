#include "host/syscall/names.h"

#include <string.h>

#define DECLARE(name) extern const char xsyscalls_##name##_start[], xsyscalls_##name##_end[];
#define ENTRY(name) { #name, xsyscalls_##name##_start, xsyscalls_##name##_end, NULL, { 0 } },

XANALYZE_ARCHES(DECLARE)

static struct carried_names {
	const char *arch_name, *start, *end;
	char *text; /* A copy, once it has been read. */
	kernel_name_list names;
} carried[] = { XANALYZE_ARCHES(ENTRY) };

/* The kernel keeps these to itself, and restarts the call or gives EINTR. A tracepoint sees them. */
static const struct kernel_name restarts[] = {
	{ NAME_OF_ERROR, 512, "ERESTARTSYS" },
	{ NAME_OF_ERROR, 513, "ERESTARTNOINTR" },
	{ NAME_OF_ERROR, 514, "ERESTARTNOHAND" },
	{ NAME_OF_ERROR, 516, "ERESTART_RESTARTBLOCK" },
};

static int compare_names(const void *left, const void *right)
{
	const struct kernel_name *a = left, *b = right;
	return COMPARE(a->kind, b->kind) ?: COMPARE(a->number, b->number);
}

/* See toolchain/list_syscalls.py. */
static void read_names(struct carried_names *list)
{
	static const char *const kinds[] = { "call", "error", "socketcall", "ipc" };
	list->text = must_strndup(list->start, (size_t)(list->end - list->start));
	for (char *rest = list->text; rest && *rest;) {
		const char *kind = strsep(&rest, " "), *name = strsep(&rest, " "),
			   *number = strsep(&rest, "\n");
		for (size_t i = 0; number && i < ARRAY_LEN(kinds); i++)
			if (!strcmp(kind, kinds[i]))
				vec_push(&list->names,
				         (struct kernel_name){ (enum name_kind)i,
				                               (uint32_t)strtoul(number, NULL, 10), name });
	}
	for (size_t i = 0; list->names.count && i < ARRAY_LEN(restarts); i++)
		vec_push(&list->names, restarts[i]);
	vec_sort(&list->names, compare_names);
}

const kernel_name_list *kernel_names_of(const struct arch *arch)
{
	static const kernel_name_list none;
	for (struct carried_names *list = carried; arch && list < carried + ARRAY_LEN(carried); list++) {
		if (strcmp(list->arch_name, arch->name) != 0)
			continue;
		if (!list->text)
			read_names(list);
		return &list->names;
	}
	return &none;
}

const char *kernel_name(const struct arch *arch, enum name_kind kind, uint64_t number)
{
	const kernel_name_list *names = kernel_names_of(arch);
	const struct kernel_name wanted = { kind, (uint32_t)number, NULL };
	if (!names->count || number > UINT32_MAX)
		return NULL;
	const struct kernel_name *found =
		bsearch(&wanted, names->items, names->count, sizeof(wanted), compare_names);
	return found ? found->text : NULL;
}
