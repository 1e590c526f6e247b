#include "host/profile/unpack.h"

#include "host/base/message.h"

static bool malformed(struct error *err)
{
	return error_set(err, "the pack refers to a module or a frame that it does not hold");
}

static struct module *module_numbered(const struct unpacker *unpacker, uint32_t number)
{
	return number ? unpacker->modules.items[number - 1] : NULL;
}

static void take_module(struct unpacker *unpacker, const struct packed_module *packed)
{
	struct module *module = module_set_get(unpacker->module_set, packed->path, &packed->identity);
	module->is_packed |= packed->was_found;
	if (!module->is_loaded)
		module->files.other_build = packed->other_build;
	vec_push(&unpacker->modules, module);
}

static bool take_frame(struct unpacker *unpacker, const struct packed_frame *frame, struct error *err)
{
	if (frame->module > unpacker->modules.count || !frame->name_count)
		return malformed(err);
	const struct location *location =
		symbolize_packed(unpacker->symbolizer, module_numbered(unpacker, frame->module), frame);
	vec_push(&unpacker->frames, (struct frame){ frame->address, location, frame->is_return_address });
	return true;
}

/* The names are in the pack already, so a file that cannot be kept costs only a warning. */
static void take_part(struct unpacker *unpacker, const struct packed_part *part)
{
	struct store *store = unpacker->module_set->store;
	struct error err;
	bool ok = unpacker->is_inside_file || store_holds(store, &part->file) ||
	          store_import_begin(store, &part->file, part->origin, &unpacker->download, &err);
	unpacker->is_inside_file = !part->is_last;
	if (unpacker->download && !store_download_write(unpacker->download, part->bytes, part->size, &err)) {
		store_download_abort(pointer_take(&unpacker->download));
		ok = false;
	}
	if (unpacker->download && part->is_last)
		ok = store_download_finish(pointer_take(&unpacker->download), &err);
	if (!ok)
		message_warning("the pack's copy of %s is not kept: %s", part->origin, err.text);
}

bool unpacker_apply(struct unpacker *unpacker, const struct entry *entry, struct error *err)
{
	if (entry->kind == ENTRY_PACKED_MODULE)
		take_module(unpacker, &entry->packed_module);
	else if (entry->kind == ENTRY_PACKED_PART)
		take_part(unpacker, &entry->packed_part);
	return entry->kind != ENTRY_PACKED_FRAME || take_frame(unpacker, &entry->packed_frame, err);
}

bool unpack_stack(const struct unpacker *unpacker, const struct packed_stack *stack, frame_list *frames,
                  struct stack_ending *ending, struct error *err)
{
	if (stack->end >= STACK_END_COUNT || stack->outermost_module > unpacker->modules.count)
		return malformed(err);
	*ending = (struct stack_ending){ .end = (enum stack_end)stack->end,
		                         .module = module_numbered(unpacker, stack->outermost_module) };
	for (size_t i = 0; i < stack->frame_count; i++) {
		if (stack->frames[i] >= unpacker->frames.count)
			return malformed(err);
		struct frame frame = unpacker->frames.items[stack->frames[i]];
		frames_append(frames, frame);
		ending->lacks_generated_names |=
			!frame.location->function->has_symbol && stack->end != STACK_NOT_RECORDED &&
			stack->end != STACK_UNCHECKED && module_is_generated(frame.location->module);
		if (frames->count > MAX_UNPACKED_STACK)
			return error_set(err, "the pack is damaged: a stack has more than %d frames",
			                 MAX_UNPACKED_STACK);
	}
	return true;
}

void unpacker_clear(struct unpacker *unpacker)
{
	vec_free(&unpacker->modules);
	vec_free(&unpacker->frames);
	store_download_abort(pointer_take(&unpacker->download));
	unpacker->is_inside_file = false;
}
