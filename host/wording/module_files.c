#include "host/wording/module_files.h"

#include "host/base/escape.h"

static bool uses_mini_debug(const struct module *module)
{
	return module->debug && !module->files.debug.path;
}

static const char *state_of(struct module *module)
{
	if (!module_load(module))
		return module->is_packed ? "packed" : "missing";
	if (module->files.is_unverified)
		return "unverified";
	return module->files.debug.path || uses_mini_debug(module) ? "symbols" : "stripped";
}

static size_t missing_split_files(const struct stored_files *files)
{
	size_t count = 0;
	vec_for_each(file, &files->split_files)
		count += !file->path;
	return count;
}

static bool lacks_something(const struct module *module)
{
	const struct stored_files *files = &module->files;
	return !module->binary || !image_has_dwarf(module->debug ?: module->binary) ||
	       (files->supplement_name && !files->supplement.path) || missing_split_files(files);
}

static void detail(struct buffer *out, const char *label, const char *text, const char *remark)
{
	if (!text)
		return;
	buffer_printf(out, "      %-10s ", label);
	escape_text(out, text);
	if (remark) {
		buffer_printf(out, ": ");
		escape_text(out, remark);
	}
	buffer_printf(out, "\n");
}

/* Several names are tried in each folder, so a folder is shown once. */
static void describe_search(struct buffer *out, const struct stored_files *files)
{
	struct interner folders = { 0 };
	vec_for_each(place, &files->searched) {
		if (place->is_used || place->refusal)
			continue;
		AUTO_FREE char *folder =
			must_strndup(place->path, (size_t)(short_file_name(place->path) - place->path));
		size_t known = folders.strings.count;
		intern(&folders, folder);
		if (folders.strings.count > known)
			detail(out, "looked in", folder, NULL);
	}
	interner_free(&folders);
	vec_for_each(place, &files->searched)
		if (place->refusal)
			detail(out, "not used", place->path, place->refusal);
}

void describe_module(struct buffer *out, struct module *module)
{
	char text[IDENTITY_TEXT_SIZE];
	const struct stored_files *files = &module->files;
	buffer_printf(out, "  %-10s  %-40s  ", state_of(module),
	              module->identity.size ? identity_text(&module->identity, text) : "-");
	escape_text(out, module->path);
	buffer_printf(out, "\n");
	detail(out, "binary", files->binary.origin, NULL);
	detail(out, "debug", uses_mini_debug(module) ? "MiniDebugInfo in the binary" : files->debug.origin,
	       NULL);
	detail(out, "dwz", files->supplement.origin, NULL);
	if (files->split_files.count)
		buffer_printf(out, "      %-10s %zu of %zu files\n", "dwo",
		              files->split_files.count - missing_split_files(files),
		              files->split_files.count);
	if (!files->supplement.path)
		detail(out, "missing", files->supplement_name, NULL);
	vec_for_each(file, &files->split_files)
		if (!file->path)
			detail(out, "missing", file->name, NULL);
	if (lacks_something(module) && !module->is_packed)
		describe_search(out, files);
}

static void write_missing(struct json *json, const struct stored_files *files)
{
	json_begin_array(json, "missing", JSON_INLINE);
	if (files->supplement_name && !files->supplement.path)
		json_string(json, NULL, files->supplement_name);
	vec_for_each(file, &files->split_files)
		if (!file->path)
			json_string(json, NULL, file->name);
	json_end_array(json);
}

static void write_search(struct json *json, const struct stored_files *files)
{
	json_begin_array(json, "searched", JSON_HANGING);
	vec_for_each(place, &files->searched) {
		json_begin_object(json, NULL, JSON_INLINE);
		json_string(json, "path", place->path);
		if (place->refusal)
			json_string(json, "result", place->refusal);
		else
			json_string(json, "result", place->is_used ? "used" : "absent");
		json_end_object(json);
	}
	json_end_array(json);
}

void write_module(struct json *json, struct module *module)
{
	char text[IDENTITY_TEXT_SIZE];
	const struct stored_files *files = &module->files;
	identity_text(&module->identity, text);
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "path", module->path);
	json_string(json, "build_id", module->identity.kind == IDENTITY_BUILD_ID ? text : NULL);
	json_string(json, "code_hash", module->identity.kind == IDENTITY_CODE_HASH ? text : NULL);
	json_bool(json, "found", module_load(module) || module->is_packed);
	json_string(json, "state", state_of(module));
	json_string(json, "binary", files->binary.path);
	json_string(json, "binary_origin", files->binary.origin);
	json_string(json, "debug_file", files->debug.path);
	json_string(json, "debug_origin", files->debug.origin);
	json_string(json, "dwz_origin", files->supplement.origin);
	json_bool(json, "mini_debug_info", uses_mini_debug(module));
	json_uint(json, "dwo_files", files->split_files.count - missing_split_files(files));
	write_missing(json, files);
	write_search(json, files);
	json_end_object(json);
}
