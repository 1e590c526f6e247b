#include "host/text/module_files.h"

#include <string.h>

#include "host/base/escape.h"
#include "host/text/cells.h"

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
	detail(out, "missing", files->supplement.path ? NULL : files->supplement_name, NULL);
	vec_for_each(file, &files->split_files)
		detail(out, "missing", file->path ? NULL : file->name, NULL);
	if (lacks_something(module) && !module->is_packed)
		describe_search(out, files);
}

static void json_missing(struct buffer *out, const struct stored_files *files)
{
	const char *separator = "";
	buffer_printf(out, ", \"missing\": [");
	if (files->supplement_name && !files->supplement.path) {
		escape_json(out, files->supplement_name);
		separator = ", ";
	}
	vec_for_each(file, &files->split_files) {
		if (file->path)
			continue;
		json_after(out, separator, file->name);
		separator = ", ";
	}
	buffer_printf(out, "]");
}

static void json_search(struct buffer *out, const struct stored_files *files)
{
	buffer_printf(out, ", \"searched\": [");
	vec_for_each(place, &files->searched) {
		buffer_printf(out, "%s", place == files->searched.items ? "" : ",");
		json_after(out, "\n      {\"path\": ", place->path);
		json_after(out, ", \"result\": ", place->refusal ?: place->is_used ? "used" : "absent");
		buffer_printf(out, "}");
	}
	buffer_printf(out, "]");
}

void describe_module_json(struct buffer *out, struct module *module)
{
	char text[IDENTITY_TEXT_SIZE];
	const struct stored_files *files = &module->files;
	identity_text(&module->identity, text);
	json_after(out, "\n    {\"path\": ", module->path);
	json_after(out, ", \"build_id\": ", module->identity.kind == IDENTITY_BUILD_ID ? text : NULL);
	json_after(out, ", \"code_hash\": ", module->identity.kind == IDENTITY_CODE_HASH ? text : NULL);
	buffer_printf(out, ", \"found\": %s", json_bool(module_load(module) || module->is_packed));
	json_after(out, ", \"state\": ", state_of(module));
	json_after(out, ", \"binary\": ", files->binary.path);
	json_after(out, ", \"binary_origin\": ", files->binary.origin);
	json_after(out, ", \"debug_file\": ", files->debug.path);
	json_after(out, ", \"debug_origin\": ", files->debug.origin);
	json_after(out, ", \"dwz_origin\": ", files->supplement.origin);
	buffer_printf(out, ", \"mini_debug_info\": %s, \"dwo_files\": %zu",
	              json_bool(uses_mini_debug(module)),
	              files->split_files.count - missing_split_files(files));
	json_missing(out, files);
	json_search(out, files);
	buffer_printf(out, "}");
}
