#include "host/probe/hazards.h"

#include <string.h>

#include "host/probe/catalog.h"

static const struct {
	const char *functions[5];
	const char *hazard;
	bool needs_callback; /* It harms only a function that calls back into the program. */
} signs[] = {
	{ { "_Unwind_RaiseException" }, "throws exceptions, which a return probe turns into aborts", true },
	{ { "pthread_cancel", "pthread_exit", "thrd_exit" },
	  "cancels or exits threads, whose cleanup a return probe skips",
	  true },
	{ { "makecontext", "swapcontext", "setcontext", "jump_fcontext" },
	  "switches stacks, and a return probe then returns to the wrong caller",
	  false },
	{ { "sigaltstack" }, "has a signal stack, on which a return probe can crash it", false },
	{ { "backtrace", "_Unwind_Backtrace", "dlsym", "dlvsym" },
	  "reads return addresses, which a return probe changes",
	  true },
	{ { "seccomp_load" },
	  "sets a seccomp filter, which may kill it for a return probe's system call",
	  false },
};

static const char *hazard_of_function(const char *name, bool calls_back)
{
	size_t length = strcspn(name, "@");
	for (size_t i = 0; i < ARRAY_LEN(signs); i++)
		for (const char *const *sign = signs[i].functions; *sign; sign++)
			if ((calls_back || !signs[i].needs_callback) && strlen(*sign) == length &&
			    !memcmp(*sign, name, length))
				return signs[i].hazard;
	return NULL;
}

/* A C library defines them all, so where a file is dynamic only what it imports counts. */
static const char *hazard_in_table(const struct image *image, const char *table, bool only_imports,
                                   bool calls_back)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(image_section(image, table, &header), NULL);
	GElf_Sym entry;
	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(image_elf(image), header.sh_link, entry.st_name);
		bool counts = name && (entry.st_shndx == SHN_UNDEF) == only_imports;
		if (counts && hazard_of_function(name, calls_back))
			return hazard_of_function(name, calls_back);
	}
	return NULL;
}

static const char *hazard_of_language(const struct image *image, bool calls_back)
{
	struct catalog *catalog = must_calloc(1, sizeof(*catalog));
	catalog_add_symbols(catalog, image);
	const char *hazard = NULL;
	if (catalog->is_go)
		hazard = "is Go code, which crashes if it moves a stack that holds a return probe";
	else if (catalog->handles_exceptions && calls_back)
		hazard = "handles exceptions, which a return probe turns into aborts";
	catalog_free(catalog);
	return hazard;
}

/* A library may have an entry point and name no library, as our heap library does. */
static bool has_imports(const struct image *image)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(image_section(image, ".dynsym", &header), NULL);
	GElf_Sym entry;
	for (int i = 0; data && gelf_getsym(data, i, &entry); i++)
		if (entry.st_shndx == SHN_UNDEF && GELF_ST_BIND(entry.st_info) == STB_GLOBAL)
			return true;
	return false;
}

const char *return_hazard_in(const struct image *binary, const struct image *debug, bool calls_back)
{
	const char *hazard = hazard_of_language(binary, calls_back);
	if (hazard)
		return hazard;
	struct needed_libraries needed = needed_libraries_of(binary);
	bool is_static =
		image_entry_point(binary) && !needed.names.count && !*needed.own_name && !has_imports(binary);
	vec_free(&needed.names);
	if (!is_static)
		return hazard_in_table(binary, ".dynsym", true, calls_back);
	GElf_Shdr header;
	const struct image *with_symbols = debug ?: binary;
	if (!image_section(with_symbols, ".symtab", &header))
		return "is static and stripped, so what it does with its stacks cannot be seen";
	return hazard_in_table(with_symbols, ".symtab", false, calls_back);
}

struct needed_libraries needed_libraries_of(const struct image *binary)
{
	struct needed_libraries needed = { .own_name = "", .folders = "" };
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(image_section(binary, ".dynamic", &header), NULL);
	GElf_Dyn entry;
	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		const char *text = elf_strptr(image_elf(binary), header.sh_link, entry.d_un.d_val);
		if (text && entry.d_tag == DT_NEEDED)
			vec_push(&needed.names, text);
		else if (text && entry.d_tag == DT_SONAME)
			needed.own_name = text;
		else if (text && (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH))
			needed.folders = text;
	}
	return needed;
}
