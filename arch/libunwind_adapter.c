/* Compiled once for each architecture, against its libunwind and its libunwind_target.h. */
#include "arch/libunwind_adapter.h"

#include <string.h>

#include "arch/cfa_program.h"
#include "libunwind_target.h"

#define CACHED_ROWS 4096
#define MAX_READS_A_STEP (1 << 20) /* A DWARF expression can loop for ever. */

/*
 * Two of libunwind's inner functions. unw_step would follow a frame pointer or the link register wherever
 * the rules fail, and not say so; and its table search needs .eh_frame_hdr, which static programs lack.
 */
int UNW_OBJ(dwarf_step)(unw_cursor_t *cursor);
int UNW_OBJ(dwarf_extract_proc_info_from_fde)(unw_addr_space_t space, unw_accessors_t *accessors,
                                              unw_word_t *fde_address, unw_proc_info_t *info, unw_word_t base,
                                              int need_unwind_info, int is_debug_frame, void *argument);

struct libunwind_file {
	unw_addr_space_t space;
	size_t size;
	uint64_t address;
	uint8_t bytes[];
};

/* The first members of libunwind's dwarf_cie_info, which is what unwind_info points at. */
struct cfa_programs {
	unw_word_t cie_start, cie_end, fde_start, fde_end;
};

/* What the accessors see during one step. */
struct view {
	struct libunwind_file *file;
	const struct stack_copy *stack;
	const struct frame_state *frame;
	unw_word_t table_address, fde_address, pc;
	bool parsing_fde, last_gave_null;
	unsigned reads;
	enum stack_read missing;
};

static int deliver(struct view *view, struct frame_value found, unw_word_t *out)
{
	*out = (unw_word_t)found.value;
	view->last_gave_null = !*out;
	if (found.status == STACK_READ_OK)
		return 0;
	view->missing = found.status;
	return -UNW_EUNSPEC;
}

/* libunwind reads aligned words, which may overhang either end of the section. */
static bool read_table(const struct view *view, unw_word_t address, unw_word_t *out)
{
	bool inside = false;
	*out = 0;
	for (unsigned i = 0; i < sizeof(*out); i++) {
		unw_word_t offset = address + i - view->table_address;
		if (offset < view->file->size) {
			*out |= (unw_word_t)view->file->bytes[offset] << 8 * i;
			inside = true;
		}
	}
	return inside;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *out, int write,
                         void *argument)
{
	(void)space, (void)write;
	struct view *view = argument;
	if (++view->reads > MAX_READS_A_STEP)
		return -UNW_EINVAL;
	bool in_stack = address - view->stack->start < view->stack->size;
	/* Parsing follows the pointer to a personality routine, whose value does not matter here. */
	if ((view->parsing_fde || !in_stack) && (read_table(view, address, out) || view->parsing_fde))
		return 0;
	struct frame_value found = { 0 };
	found.status = stack_copy_read(view->stack, address, sizeof(*out), &found.value);
	return deliver(view, found, out);
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *out, int write,
                           void *argument)
{
	(void)space, (void)write;
	struct view *view = argument;
	if (number < 0 || number > TARGET_PC)
		return -UNW_EBADREG;
	if (number != TARGET_PC)
		return deliver(view, view->frame->registers[target_dwarf_number(number)], out);
	*out = view->pc;
	return 0;
}

static bool prepare_program(const struct view *view, unw_word_t start, unw_word_t end, bool *has_cfa)
{
	start -= view->table_address;
	end -= view->table_address;
	return start <= end && end <= view->file->size &&
	       cfa_program_prepare(view->file->bytes + start, end - start, TARGET_DWARF_REGISTERS, has_cfa);
}

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int need_unwind_info,
                          void *argument)
{
	(void)pc;
	struct view *view = argument;
	unw_word_t fde_address = view->fde_address;
	view->parsing_fde = true;
	int status = UNW_OBJ(dwarf_extract_proc_info_from_fde)(space, unw_get_accessors(space), &fde_address,
	                                                       info, 0, need_unwind_info, false, view);
	view->parsing_fde = false;
	const struct cfa_programs *programs = info->unwind_info;
	bool has_cfa = false;
	bool usable = status >= 0 && programs &&
	              prepare_program(view, programs->cie_start, programs->cie_end, &has_cfa) &&
	              prepare_program(view, programs->fde_start, programs->fde_end, &has_cfa);
	return usable && has_cfa ? 0 : -UNW_ENOINFO;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *argument)
{
	(void)space, (void)address, (void)argument;
	return -UNW_ENOINFO;
}

static struct libunwind_file *open_file(const uint8_t *eh_frame, size_t size, uint64_t address)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.get_dyn_info_list_addr = no_dynamic_info,
		.access_mem = access_memory,
		.access_reg = access_register,
	};
	AUTO_FREE struct libunwind_file *file = malloc(sizeof(*file) + size);
	/* 0 is the default byte order, little-endian: 1.6.2 refuses to be told so. */
	unw_addr_space_t space = file ? unw_create_addr_space(&accessors, 0) : NULL;
	if (!space)
		return NULL;
	unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
	unw_set_cache_size(space, CACHED_ROWS, 0);
	*file = (struct libunwind_file){ space, size, address };
	memcpy(file->bytes, eh_frame, size);
	return pointer_take(&file);
}

static void close_file(struct libunwind_file *file)
{
	unw_destroy_addr_space(file->space);
	free(file);
}

/* The section and the stack share libunwind's address space: where they would meet, the file moves. */
static uint64_t shift_clear_of(const struct libunwind_file *file, const struct stack_copy *stack)
{
	bool meet = file->address < stack->start + stack->size && stack->start < file->address + file->size;
	return meet ? BIT(8 * sizeof(unw_word_t) - 1) : 0;
}

static void read_caller(unw_cursor_t *cursor, struct view *view, struct frame_state *caller)
{
	unw_word_t value = 0;
	for (unw_regnum_t number = 0; number < TARGET_PC; number++) {
		struct frame_value *saved = &caller->registers[target_dwarf_number(number)];
		view->missing = STACK_READ_ABSENT;
		if (unw_get_reg(cursor, number, &value) == 0)
			*saved = (struct frame_value){ .value = value };
		else if (view->missing < STACK_READ_JUST_BELOW) /* Else an epilogue has popped it already. */
			saved->status = view->missing;
	}
	unw_get_reg(cursor, UNW_REG_IP, &value);
	caller->pc = value;
}

/*
 * Each step starts a new cursor at the exact address to look up. A cursor that went on would back up from
 * a return address by itself, yet cache the row under that address, where a sample may also land.
 */
static struct step step(struct libunwind_file *file, uint64_t fde_offset, uint64_t address,
                        const struct stack_copy *stack, struct frame_state *frame)
{
	uint64_t shift = shift_clear_of(file, stack);
	struct view view = {
		.file = file,
		.stack = stack,
		.frame = frame,
		.table_address = (unw_word_t)(file->address + shift),
		.fde_address = (unw_word_t)(file->address + shift + fde_offset),
		.pc = (unw_word_t)(address + shift),
	};
	unw_cursor_t cursor;
	int status = unw_init_remote(&cursor, file->space, &view);
	if (status == 0)
		status = UNW_OBJ(dwarf_step)(&cursor);
	/* 1.8 also ends at a null return address, which is the last thing that it reads. That is no root. */
	if (status == 0 && !view.last_gave_null)
		return (struct step){ .result = STEP_ROOT };
	if (status < 0)
		return (struct step){ view.missing == STACK_READ_OK ? STEP_NO_RULE : STEP_MISSING,
			              view.missing };
	struct frame_state caller = *frame;
	read_caller(&cursor, &view, &caller);
	*frame = caller;
	return (struct step){ .result = STEP_OK };
}

#ifdef TARGET_RUN_OPCODES
static struct step run_opcodes(const uint8_t *opcodes, size_t count, const struct stack_copy *stack,
                               struct frame_state *frame)
{
	static _Thread_local struct libunwind_file *no_file;
	no_file = no_file ?: open_file(opcodes, 0, 0);
	struct view view = { .file = no_file, .stack = stack, .frame = frame };
	unw_cursor_t cursor;
	if (!no_file || unw_init_remote(&cursor, no_file->space, &view) < 0)
		return (struct step){ .result = STEP_NO_RULE };
	int status = TARGET_RUN_OPCODES(opcodes, (uint8_t)count, &cursor);
	if (view.missing != STACK_READ_OK)
		return (struct step){ STEP_MISSING, view.missing };
	if (status < 0)
		return (struct step){ .result = STEP_NO_RULE };
	struct frame_state caller = *frame;
	read_caller(&cursor, &view, &caller);
	*frame = caller;
	return (struct step){ .result = STEP_OK };
}
#else
#define run_opcodes NULL
#endif

const struct libunwind_adapter ADAPTER_SYMBOL = { open_file, close_file, step, run_opcodes };
