#include "host/resolve/ifuncs.h"

#include <inttypes.h>
#include <string.h>

#include "arch/probe_rules.h"
#include "common/assistant.h"
#include "host/base/message.h"
#include "host/probe/code_reader.h"
#include "host/probe/safety.h"
#include "host/resolve/stand_in.h"

/* More would not fit the version numbers of a stand-in. */
#define MAX_IFUNCS 16384

/* How each ifunc's choice can be read. They are in the same order as the ifuncs. */
struct ifunc_routes {
	uint64_t *own_slots;                 /* Addresses in the file; or 0. */
	size_t *symbol_numbers;              /* From 1, among `symbols`; or 0. */
	VEC(struct stand_in_symbol) symbols; /* Those that the file exports. */
};

/* Of the names at an address, the catalog has the public one first. */
static void list_ifuncs(struct ifunc_choices *choices, struct probed_file *file)
{
	vec_for_each(copy, &catalog_of(file)->copies) {
		size_t count = choices->ifuncs.count;
		bool is_new = !count || choices->ifuncs.items[count - 1].resolver != copy->address;
		if (copy->is_ifunc && is_new && count < MAX_IFUNCS)
			vec_push(&choices->ifuncs,
			         (struct ifunc){ .resolver = copy->address, .name = copy->name });
	}
}

/* From 1; or 0. */
static size_t number_of(const struct ifunc_choices *choices, uint64_t resolver)
{
	size_t count = vec_count_up_to(&choices->ifuncs, resolver, resolver);
	return count && choices->ifuncs.items[count - 1].resolver == resolver ? count : 0;
}

static uint64_t word_in_file(const struct probed_file *file, uint64_t address)
{
	struct cursor bytes = image_bytes(file->binary);
	uint64_t offset;
	if (!image_offset_of(file->binary, address, &offset))
		return 0;
	cursor_seek(&bytes, offset);
	return cursor_uint(&bytes, file->arch->word_size);
}

static bool read_relocation(const struct probed_file *file, Elf_Data *data, bool has_addends, int index,
                            GElf_Rela *out)
{
	GElf_Rel plain;
	if (has_addends)
		return gelf_getrela(data, index, out);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*out = (GElf_Rela){ plain.r_offset, plain.r_info, (int64_t)word_in_file(file, plain.r_offset) };
	return true;
}

/* A file has a slot for each ifunc that it calls itself. */
static void find_own_slots(const struct ifunc_choices *choices, const struct probed_file *file,
                           struct ifunc_routes *routes)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image_elf(file->binary), section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_REL && header.sh_type != SHT_RELA))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Rela entry;
		for (int i = 0; data && read_relocation(file, data, header.sh_type == SHT_RELA, i, &entry);
		     i++) {
			size_t number = number_of(choices,
			                          image_code_address(file->binary, (uint64_t)entry.r_addend));
			if (number && GELF_R_TYPE(entry.r_info) == file->arch->probe_rules->ifunc_relocation)
				routes->own_slots[number - 1] = entry.r_offset;
		}
	}
}

static const char *version_of(struct probed_file *file, uint64_t address, const char *symbol)
{
	const copy_list *copies = &catalog_of(file)->copies;
	for (size_t i = vec_count_up_to(copies, address, address);
	     i && copies->items[i - 1].address == address; i--) {
		const struct function_copy *copy = &copies->items[i - 1];
		if (copy->version && copy->symbol && !strcmp(copy->symbol, symbol))
			return copy->version;
	}
	return NULL;
}

static void find_exported(const struct ifunc_choices *choices, struct probed_file *file,
                          struct ifunc_routes *routes)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(image_section(file->binary, ".dynsym", &header), NULL);
	GElf_Sym entry;
	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(image_elf(file->binary), header.sh_link, entry.st_name);
		uint64_t address = image_code_address(file->binary, entry.st_value);
		size_t number =
			GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC ? number_of(choices, address) : 0;
		if (!name || !number || routes->symbol_numbers[number - 1])
			continue;
		vec_push(
			&routes->symbols,
			(struct stand_in_symbol){ .name = name, .version = version_of(file, address, name) });
		routes->symbol_numbers[number - 1] = routes->symbols.count;
	}
}

/* The address that the first executable segment would give to the start of the file. */
static uint64_t origin_of(const struct probed_file *file)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image_elf(file->binary), i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			return segment.p_vaddr - segment.p_offset;
	return 0;
}

static void write_question(struct buffer *question, const struct ifunc_choices *choices,
                           struct probed_file *file)
{
	size_t count = choices->ifuncs.count;
	AUTO_FREE uint64_t *own_slots = must_calloc(count + 1, sizeof(*own_slots));
	AUTO_FREE size_t *symbol_numbers = must_calloc(count + 1, sizeof(*symbol_numbers));
	struct ifunc_routes routes = { .own_slots = own_slots, .symbol_numbers = symbol_numbers };
	find_own_slots(choices, file, &routes);
	find_exported(choices, file, &routes);
	AUTO_BUFFER struct buffer stand_in = { 0 };
	/* Without a slash, the loader would search for it. */
	AUTO_FREE char *path = must_asprintf("%s%s", strchr(file->path, '/') ? "" : "./", file->path);
	if (routes.symbols.count)
		stand_in_write(&stand_in, file, path, routes.symbols.items, routes.symbols.count);

	buffer_varint(question, QUESTION_IFUNCS);
	file_request_write(question, &choices->file);
	buffer_string(question, choices->process ?: "");
	buffer_varint(question, file->arch->word_size);
	buffer_blob(question, stand_in.data, stand_in.size);
	buffer_varint(question, count);
	uint64_t origin = origin_of(file);
	for (size_t i = 0; i < count; i++) {
		buffer_varint(question, own_slots[i] ? own_slots[i] - origin : 0);
		assert(symbol_numbers[i] <= routes.symbols.count &&
		       (!symbol_numbers[i] || routes.symbols.items));
		buffer_varint(question,
		              symbol_numbers[i] ? routes.symbols.items[symbol_numbers[i] - 1].slot : 0);
	}
	vec_free(&routes.symbols);
}

static void ask_board(struct ifunc_choices *choices, struct probed_file *file)
{
	choices->has_asked = true;
	list_ifuncs(choices, file);
	AUTO_BUFFER struct buffer question = { 0 };
	AUTO_BUFFER struct buffer answer = { 0 };
	write_question(&question, choices, file);
	if (!choices->ask(choices->context, &question, &answer, &choices->failure))
		return;
	struct cursor numbers = cursor_over(answer.data, answer.size);
	vec_for_each(ifunc, &choices->ifuncs)
		ifunc->choice = cursor_varint(&numbers);
}

static void tell_of_choice(const struct ifunc_choices *choices, struct probed_file *file,
                           const struct ifunc *chosen, const char *name, uint64_t address, bool is_quiet)
{
	const char *symbol = probed_symbol_at(file, address);
	if (!is_quiet && *symbol)
		message_note("%s is an ifunc. The implementation in use is %s.", name, symbol);
	else if (!is_quiet)
		message_note("%s is an ifunc. The implementation in use is at 0x%" PRIx64 ".", name, address);
	vec_for_each(other, &choices->ifuncs)
		if (other != chosen && other->choice == chosen->choice && strcmp(other->name, name) != 0 &&
		    (!is_quiet || other > chosen))
			message_warning("%s shares its implementation with %s. A call of either gives a hit.",
			                name, other->name);
}

bool find_ifunc_implementation(void *context, struct probed_file *file, const struct function_copy *copy,
                               bool is_quiet, uint64_t *address, struct error *why_not)
{
	struct ifunc_choices *choices = context;
	if (!choices->has_asked)
		ask_board(choices, file);
	if (*choices->failure.text)
		return error_set(why_not, "%s", choices->failure.text);
	size_t number = number_of(choices, copy->address);
	const struct ifunc *ifunc = number ? &choices->ifuncs.items[number - 1] : NULL;
	if (ifunc && ifunc->choice == CHOICE_IS_ELSEWHERE)
		return error_set(why_not,
		                 "the one that the board uses is not in %s, as with the vDSO's functions",
		                 file->path);
	struct code_place place;
	if (!ifunc || ifunc->choice == CHOICE_IS_UNKNOWN ||
	    !image_code_at(file->binary, ifunc->choice, &place) ||
	    image_code_address(file->binary, place.address) == ifunc->resolver)
		return error_set(why_not,
		                 "no process on the board shows which one is used. Start one that runs %s",
		                 file->path);
	*address = image_code_address(file->binary, place.address);
	code_note_entry(file, place.address);
	tell_of_choice(choices, file, ifunc, copy->name, *address, is_quiet);
	return true;
}

void ifunc_choices_free(struct ifunc_choices *choices)
{
	vec_free(&choices->ifuncs);
}
