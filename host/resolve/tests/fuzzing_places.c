/* What the reading commands do with a place in a file's code: name it, and unwind from it. */
#include <string.h>

#include "host/resolve/tests/fuzzing_elf.h"
#include "host/symbolize/symbolizer.h"
#include "host/unwind/unwind.h"

#define LOAD_ADDRESS 0x400000
#define STACK_ADDRESS 0x7f000000
#define STACK_BYTES 256
#define PLACES_NAMED 32
#define PLACES_UNWOUND 4 /* Without tables, each takes many simulations. */

typedef VEC(uint64_t) offset_list;

static offset_list code_offsets(const struct image *image, struct slice slice, size_t usual_count)
{
	/* A segment also holds headers and tables, which are of less interest. */
	uint64_t start = 0, size = image_bytes(image).size;
	GElf_Shdr text, plt;
	if (image_section(image, ".text", &text) && text.sh_size < size) {
		start = text.sh_offset;
		size = text.sh_size;
	}
	offset_list offsets = { 0 };
	size_t step = slice_step(slice, size, usual_count);
	for (uint64_t within = slice.start % step; within < size; within += step)
		vec_push(&offsets, start + within);
	if (image_section(image, ".plt", &plt) && plt.sh_size)
		vec_push(&offsets, plt.sh_offset + slice.start % plt.sh_size);
	return offsets;
}

/* libdw is not instrumented, so a bad pointer from it shows only when the string is read here. */
static void read_text(const char *text)
{
	if (text)
		free(must_strdup(text));
}

void name_places(struct module *module, struct slice slice)
{
	struct symbolizer *symbolizer = symbolizer_new();
	symbolizer_set_naming(symbolizer, (struct naming){ .with_lines = true });
	offset_list offsets = code_offsets(module->binary, slice, PLACES_NAMED);
	vec_for_each(offset, &offsets) {
		const struct location *location = symbolize_user(symbolizer, module, *offset);
		assert(location);
		for (; location; location = location->inlined_into) {
			assert(location->function->name && location->function->mangled);
			read_text(location->symbol_suffix);
			read_text(location->source.file);
		}
	}
	vec_free(&offsets);
	symbolizer_free(symbolizer);
}

/* Every word of the stack is `pc`, so where that follows a call the walk also takes it for a return address.
 */
static struct sample sample_at(const struct arch *arch, uint64_t pc, uint64_t register_value,
                               struct buffer *stack)
{
	stack->size = 0;
	while (stack->size < STACK_BYTES)
		buffer_uint(stack, pc, arch->word_size);
	struct sample sample = {
		.word_size = arch->word_size,
		.user_pc = pc & ~(uint64_t)arch->mode_bits,
		.user_regs.present = register_table_mask(arch->registers),
		.stack = { .start = STACK_ADDRESS, .size = STACK_BYTES, .bytes = stack->data },
	};
	for (size_t i = 0; i < MAX_REGISTERS; i++)
		sample.user_regs.values[i] = register_value;
	sample.user_regs.values[arch->registers->pc] = sample.user_pc;
	sample.user_regs.values[arch->registers->sp] = STACK_ADDRESS;
	return sample;
}

static void unwind_with(struct unwind_engine *engine, const struct arch *arch, struct module *module,
                        const offset_list *offsets)
{
	const struct machine_info machine = { .arch = arch };
	struct address_space space = { 0 };
	uint64_t end = LOAD_ADDRESS + image_bytes(module->binary).size;
	address_space_map(&space, (struct mapping){ .start = LOAD_ADDRESS, .end = end, .module = module });
	AUTO_BUFFER struct buffer stack = { 0 };
	struct user_stack walked = { 0 };
	vec_for_each(offset, offsets) {
		/* The first suits a link register, and the second a frame pointer. */
		const uint64_t pc = LOAD_ADDRESS + *offset,
			       values[] = { pc, STACK_ADDRESS + STACK_BYTES / 2 };
		for (size_t i = 0; i < ARRAY_LEN(values); i++) {
			struct sample sample = sample_at(arch, pc, values[i], &stack);
			unwind(engine, &machine, &space, &sample, STACK_FULL, &walked);
			assert(walked.frames.count >= 1 && walked.end < STACK_END_COUNT);
			vec_for_each(frame, &walked.frames)
				assert(frame->module == module || frame == walked.frames.items);
		}
	}
	vec_free(&walked.frames);
	address_space_clear(&space);
	unwind_engine_free(engine);
}

void unwind_places(struct module *module, struct slice slice)
{
	const struct arch *arch = arch_by_elf_machine(image_header(module->binary)->e_machine);
	if (!arch)
		return;
	offset_list offsets = code_offsets(module->binary, slice, PLACES_UNWOUND);
	unwind_with(cached_engine_new(), arch, module, &offsets);
	unwind_with(libunwind_engine_new(), arch, module, &offsets);
	vec_free(&offsets);
}
