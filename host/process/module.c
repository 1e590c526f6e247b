#include "host/process/module.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/format/record_kinds.h"
#include "host/base/message.h"
#include "host/process/own_agent.h"

static enum module_kind kind_of(const char *path)
{
	if (!strcmp(path, "[vdso]"))
		return MODULE_VDSO;
	if (!strcmp(path, "[uprobes]"))
		return MODULE_UPROBES;
	return path[0] == '/' && strcmp(path, "//anon") != 0 ? MODULE_FILE : MODULE_ANONYMOUS;
}

struct module *module_set_get(struct module_set *set, const char *path, const struct identity *identity)
{
	char text[IDENTITY_TEXT_SIZE];
	path = intern(&set->strings, path);
	char key[IDENTITY_TEXT_SIZE + sizeof("-ffffffff")];
	snprintf(key, sizeof(key), "%s-%" PRIx32, identity_text(identity, text), identity->fingerprint);
	const char *build = intern(&set->strings, key);
	struct module *module = map_get(&set->by_key, key_of(path), key_of(build));
	if (module)
		return module;
	module = must_calloc(1, sizeof(*module));
	*module = (struct module){ .kind = kind_of(path), .path = path, .identity = *identity, .set = set };
	map_put(&set->by_key, key_of(path), key_of(build), module);
	vec_push(&set->list, module);
	return module;
}

static const struct vdso_image *find_vdso(const struct module_set *set, const struct identity *identity)
{
	vec_for_each(vdso, &set->vdsos)
		if (identity_equal(&vdso->identity, identity))
			return vdso;
	return NULL;
}

void module_set_add_vdso(struct module_set *set, const void *bytes, size_t size)
{
	struct identity identity;
	if (identity_of_memory(bytes, size, &identity) && !find_vdso(set, &identity))
		vec_push(&set->vdsos, (struct vdso_image){ identity, must_memdup(bytes, size), size });
}

void module_set_free(struct module_set *set)
{
	vec_for_each(item, &set->list) {
		struct module *module = *item;
		function_map_free(module->function_map);
		symbol_table_free(&module->symbols);
		go_table_close(module->go_table);
		eh_frame_free(&module->eh_frame);
		debug_info_close(module->debug_info);
		image_close(module->binary);
		image_close(module->debug);
		stored_files_free(&module->files);
	}
	vec_for_each(vdso, &set->vdsos)
		free(vdso->bytes);
	vec_free(&set->vdsos);
	vec_free(&set->list);
	map_free_with_values(&set->by_key);
	interner_free(&set->strings);
}

static bool open_files(struct module *module, struct error *err)
{
	if (module->kind == MODULE_VDSO) {
		const struct vdso_image *vdso = find_vdso(module->set, &module->identity);
		if (vdso)
			return image_open_memory(vdso->bytes, vdso->size, &module->binary, err);
	}
	/* A perf.data names its vDSO, but does not hold it. */
	if (module->kind != MODULE_FILE && (module->kind != MODULE_VDSO || !module->identity.size))
		return true;
	module->files = store_find(module->set->store, module->path, &module->identity);
	if (!module->files.debug.path && own_agent_open(&module->identity, &module->binary, &module->debug))
		return true;
	if (!module->files.binary.path)
		return true;
	if (!image_open(module->files.binary.path, &module->binary, err))
		return false;
	module->debug = store_open_debug(module->set->store, &module->files, module->binary);
	return true;
}

bool module_load(struct module *module)
{
	if (module->is_loaded)
		return module->binary;
	module->is_loaded = true;
	struct error err;
	if (!open_files(module, &err))
		message_warning("%s: %s", module->path, err.text);
	if (!module->binary)
		return false;
	module->eh_frame = eh_frame_read(module->binary);
	if (!go_table_open(module->binary, &module->go_table, &err)) {
		module->has_unread_go_table = true;
		message_warning("%s: %s. Only its symbols and DWARF are used.", module->path, err.text);
	}
	/* A vDSO's entry point is its system call stub. */
	module->entry_point = module->kind == MODULE_FILE ? image_entry_point(module->binary) : 0;
	return true;
}

const struct symbol_table *module_symbols(struct module *module)
{
	if (!module->has_read_symbols && module_load(module))
		module->symbols = symbol_table_read(module->binary, module->debug);
	module->has_read_symbols = true;
	return &module->symbols;
}

struct debug_info *module_debug_info(struct module *module)
{
	if (!module->has_read_debug_info && module_load(module))
		module->debug_info =
			store_open_dwarf(module->set->store, &module->files, module->debug ?: module->binary);
	module->has_read_debug_info = true;
	return module->debug_info;
}

struct function_map *module_function_map(struct module *module)
{
	assert(module->binary);
	if (!module->function_map)
		module->function_map = function_map_new(module->binary, module_symbols(module));
	return module->function_map;
}

bool module_is_generated(const struct module *module)
{
	return module && !module->identity.size && path_may_be_generated_code(module->path);
}

const char *short_file_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}
