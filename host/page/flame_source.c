#include "host/page/flame_source.h"

#include <assert.h>
#include <stdio.h>

#define CONTEXT 3

struct used_file {
	const char *path;
	const struct module *module;
	VEC(unsigned) lines;
};

uint32_t flame_source_place(struct flame_source *source, const struct location *location)
{
	if (!location->source.file || !location->source.line)
		return 0;
	const char *path = intern(&source->paths, location->source.file);
	uint32_t number = map_number(&source->place_numbers, key_of(path), location->source.line);
	if (number > source->places.count)
		vec_push(&source->places, location);
	return number;
}

static int compare_lines(const void *left, const void *right)
{
	return COMPARE(*(const unsigned *)left, *(const unsigned *)right);
}

static const char *problem_with(const struct source_file *file, const struct used_file *used)
{
	if (!file->path)
		return "This file was not found. Give --source-dir DIR or --source-map OLD=NEW.";
	if (used->lines.items[used->lines.count - 1] > file->lines.count)
		return "This file is too short. It is not the source of this build.";
	if (source_is_newer_than_build(file, used->module))
		return "This file is newer than the build. Its lines may have moved.";
	return NULL;
}

static void write_file(struct json *json, const struct source_search *search, struct used_file *used)
{
	AUTO_SOURCE_FILE struct source_file file = { 0 };
	source_file_find(search, used->path, &file);
	vec_sort(&used->lines, compare_lines);
	json_new_line(json);
	json_begin_object(json, NULL, JSON_INLINE);
	json_string(json, "path", used->path);
	json_string(json, "problem", problem_with(&file, used));
	json_begin_object(json, "lines", JSON_INLINE);
	size_t next = 1;
	vec_for_each(line, &used->lines) {
		if (*line > next + CONTEXT)
			next = *line - CONTEXT;
		for (; next <= (size_t)*line + CONTEXT && next <= file.lines.count; next++) {
			char key[24];
			snprintf(key, sizeof(key), "%zu", next);
			json_string(json, key, file.lines.items[next - 1]);
		}
	}
	json_end_object(json);
	json_end_object(json);
}

void flame_source_json(struct json *json, struct flame_source *source)
{
	VEC(struct used_file) files = { 0 };
	struct map file_numbers = { 0 };
	json_begin_object(json, "source", JSON_INLINE);
	json_uint(json, "context", CONTEXT);
	json_begin_array(json, "places", JSON_INLINE);
	vec_for_each(place, &source->places) {
		const char *path = intern(&source->paths, (*place)->source.file);
		uint32_t number = map_number(&file_numbers, key_of(path), 0);
		assert(number > 0);
		if (number > files.count)
			vec_push(&files, (struct used_file){ .path = path, .module = (*place)->module });
		vec_push(&files.items[number - 1].lines, (*place)->source.line);
		json_begin_array(json, NULL, JSON_INLINE);
		json_uint(json, NULL, number - 1);
		json_uint(json, NULL, (*place)->source.line);
		json_end_array(json);
	}
	json_end_array(json);
	json_begin_array(json, "files", JSON_INLINE);
	vec_for_each(file, &files) {
		write_file(json, &source->search, file);
		vec_free(&file->lines);
	}
	json_end_array(json);
	json_end_object(json);
	vec_free(&files);
	map_free(&file_numbers);
}

void flame_source_free(struct flame_source *source)
{
	vec_free(&source->search.maps);
	vec_free(&source->search.folders);
	vec_free(&source->places);
	map_free(&source->place_numbers);
	interner_free(&source->paths);
}
