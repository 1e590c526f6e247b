#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dwarf.h>
#include <string.h>

#include "host/base/alloc.h"
#include "host/binary/cfi.h"

#define SAVES_A_REGISTER DW_CFA_undefined, 1
/* libdw takes this one without harm, so a row shows that nothing looked at it. */
#define SAVES_COLUMN_4096 DW_CFA_undefined, 0x80, 0x20
#define CODE 0x1000

struct cie_bytes {
	uint32_t length, id;
	uint8_t version;
	char augmentation[3];
	uint8_t code_factor, data_factor, return_column, data_size, encoding;
	uint8_t program[7];
};

struct fde_bytes {
	uint32_t length, back_to_cie, start, size;
	uint8_t data_size;
	uint8_t program[11];
};

/* An ELF file whose addresses are its offsets. The spare entry lies past the table's terminator. */
struct file {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[4];
	char names[32];
	struct {
		uint8_t formats[4];
		uint32_t to_table, count, start, fde;
	} index;
	struct {
		struct cie_bytes cie;
		struct fde_bytes fde;
		uint32_t terminator;
		struct fde_bytes spare_fde;
	} table;
};

#define AT(member) ((uint32_t)offsetof(struct file, member))
#define SECTION(name, type, member)                                                                          \
	((Elf64_Shdr){ name, type, 0, AT(member), AT(member), sizeof(file.member), 0, 0, 1, 0 })

static struct file sound_file(void)
{
	struct file file = { .names = "\0.eh_frame_hdr\0.eh_frame" };
	file.header = (Elf64_Ehdr){ .e_ident = ELFMAG "\2\1\1",
		                    .e_type = ET_DYN,
		                    .e_machine = EM_X86_64,
		                    .e_version = EV_CURRENT,
		                    .e_phoff = AT(segment),
		                    .e_shoff = AT(sections),
		                    .e_phentsize = sizeof(Elf64_Phdr),
		                    .e_phnum = 1,
		                    .e_shentsize = sizeof(Elf64_Shdr),
		                    .e_shnum = 4,
		                    .e_shstrndx = 3 };
	file.segment = (Elf64_Phdr){ .p_type = PT_GNU_EH_FRAME,
		                     .p_offset = AT(index),
		                     .p_vaddr = AT(index),
		                     .p_filesz = sizeof(file.index) };
	file.sections[1] = SECTION(1, SHT_PROGBITS, index);
	file.sections[2] = SECTION(15, SHT_PROGBITS, table);
	file.sections[3] = SECTION(0, SHT_STRTAB, names);
	file.index = (__typeof__(file.index)){ { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
		                                 DW_EH_PE_datarel | DW_EH_PE_sdata4 },
		                               AT(table) - AT(index.to_table),
		                               1,
		                               CODE - AT(index),
		                               AT(table.fde) - AT(index) };
	file.table.cie =
		(struct cie_bytes){ sizeof(struct cie_bytes) - 4, 0, 1, "zR", 1, 0x78, 16, 1, DW_EH_PE_udata4,
		                    { DW_CFA_def_cfa, 7, 8 } };
	file.table.fde = file.table.spare_fde = (struct fde_bytes){
		sizeof(struct fde_bytes) - 4, AT(table.fde.back_to_cie) - AT(table), CODE, 16, 0, { 0 }
	};
	return file;
}

static bool has_row(struct file file)
{
	AUTO_IMAGE struct image *image = NULL;
	struct error err;
	assert_true(image_open_memory(&file, sizeof(file), &image, &err));
	struct cfi *cfi = cfi_open(image, NULL);
	AUTO_FREE Dwarf_Frame *row = cfi_row(cfi, CODE + 8);
	cfi_close(cfi);
	return row;
}

#define WRITE(program, ...) memcpy(program, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))
#define MOVES_ON DW_CFA_set_loc, 4, CODE >> 8, 0, 0

static void test_rare_but_sound_entries_have_rows(void **state)
{
	(void)state;
	struct file file = sound_file();
	assert_true(has_row(file));
	WRITE(file.table.fde.program, MOVES_ON, SAVES_A_REGISTER);
	assert_true(has_row(file));
	file.table.cie.return_column = 64;
	assert_true(has_row(file));
}

static void test_an_impossible_column_in_an_entry(void **state)
{
	(void)state;
	struct file file = sound_file();
	WRITE(file.table.fde.program, SAVES_COLUMN_4096);
	assert_false(has_row(file));
	file = sound_file();
	WRITE(file.table.cie.program + 3, SAVES_COLUMN_4096);
	assert_false(has_row(file));
}

static void test_one_after_a_new_address(void **state)
{
	(void)state;
	struct file file = sound_file();
	WRITE(file.table.fde.program, MOVES_ON, SAVES_COLUMN_4096);
	assert_false(has_row(file));
}

static void test_one_with_a_rare_return_column(void **state)
{
	(void)state;
	struct file file = sound_file();
	file.table.cie.return_column = 64;
	WRITE(file.table.fde.program, SAVES_COLUMN_4096);
	assert_false(has_row(file));
}

static void test_one_in_a_table_whose_section_lost_its_name(void **state)
{
	(void)state;
	struct file file = sound_file();
	file.sections[2].sh_name++;
	WRITE(file.table.fde.program, SAVES_COLUMN_4096);
	assert_false(has_row(file));
}

static void test_one_that_only_the_index_leads_to(void **state)
{
	(void)state;
	struct file file = sound_file();
	file.index.fde = AT(table.spare_fde) - AT(index);
	file.table.spare_fde.back_to_cie = AT(table.spare_fde.back_to_cie) - AT(table);
	WRITE(file.table.spare_fde.program, SAVES_COLUMN_4096);
	assert_false(has_row(file));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_rare_but_sound_entries_have_rows),
		cmocka_unit_test(test_an_impossible_column_in_an_entry),
		cmocka_unit_test(test_one_after_a_new_address),
		cmocka_unit_test(test_one_with_a_rare_return_column),
		cmocka_unit_test(test_one_in_a_table_whose_section_lost_its_name),
		cmocka_unit_test(test_one_that_only_the_index_leads_to),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
