#include "host/binary/go_table.h"

#include <string.h>

#include "host/binary/go_module_data.h"

#define FLAG_WRITES_SP 2
#define INLINE_INDEX_SERIES 2 /* Its number among a function's series of values by pc. */
#define NO_OFFSET UINT32_MAX
#define TREES_TO_CHECK 16

/* Words of a moduledata, from 1.16 on. */
enum {
	MODULE_MIN_PC = 20,
	MODULE_MAX_PC,
	MODULE_TEXT,
	MODULE_FIRST_DATA_BASE = 38, /* Where 1.18 has it. Fields are added before it with no new magic. */
};

/* A function's record has these, of 4 bytes each, after its entry. */
enum table_field {
	FIELD_NAME,
	FIELD_ARGUMENT_SIZE,
	FIELD_DEFER_RETURN,
	FIELD_FRAME_SIZES,
	FIELD_FILES,
	FIELD_LINES,
	FIELD_SERIES_COUNT,
	FIELD_UNIT, /* From 1.16 on. */
};

static const struct layout {
	bool has_offsets;    /* From the start of the code and of the functions' data, and not pointers. */
	uint8_t flags_field; /* The last: a byte each for the id, the flags, nothing, and the count of data.
	                      */
	uint8_t tree_number; /* Of the tree of inlined calls, among a function's data. */
	uint8_t call_size, call_name_offset; /* In that tree. The caller's pc follows the name. */
} layouts[] = {
	[GO_LAYOUT_1_2] = { false, 7, 4, 20, 12 },
	[GO_LAYOUT_1_16] = { false, 8, 3, 20, 12 },
	[GO_LAYOUT_1_18] = { true, 8, 3, 20, 12 },
	[GO_LAYOUT_1_20] = { true, 9, 3, 16, 4 },
};

struct go_table {
	struct go_module_data module;
	const struct layout *layout;
	struct cursor bytes;
	uint64_t pc_step, entry_size, count;
	uint64_t names, units, files, series, index, records; /* Where its parts start. */
	uint64_t text;
	uint64_t data_base; /* With offsets. */
};

static uint64_t number_at(const struct go_table *table, uint64_t offset, size_t width)
{
	struct cursor bytes = table->bytes;
	cursor_seek(&bytes, offset);
	return cursor_uint(&bytes, width);
}

static const char *string_at(const struct go_table *table, uint64_t offset)
{
	struct cursor bytes = table->bytes;
	cursor_seek(&bytes, offset);
	return cursor_string(&bytes);
}

/* After the last function's comes the end of the code. */
static uint64_t entry_by_index(const struct go_table *table, uint64_t index)
{
	uint64_t offset = table->index + 2 * index * table->entry_size;
	if (table->layout->has_offsets)
		return table->text + number_at(table, offset, table->entry_size);
	return go_pointer_at(&table->module, table->module.table_address + offset);
}

static uint64_t record_by_index(const struct go_table *table, uint64_t index)
{
	return table->records +
	       number_at(table, table->index + (2 * index + 1) * table->entry_size, table->entry_size);
}

static uint64_t field_offset(const struct go_table *table, uint64_t record, uint64_t field)
{
	return record + table->entry_size + 4 * field;
}

static uint32_t field_of(const struct go_table *table, uint64_t record, uint64_t field)
{
	return (uint32_t)number_at(table, field_offset(table, record, field), 4);
}

/* A value for each stretch of a function's code: pairs of a change in the value, and a length. */
struct series {
	struct cursor bytes;
	uint64_t end; /* Of the stretch that was read last. */
	int32_t value;
	bool has_started;
};

static struct series series_at(const struct go_table *table, const struct go_function *function,
                               uint32_t offset)
{
	struct series series = { .bytes = table->bytes, .end = function->entry, .value = -1 };
	cursor_seek(&series.bytes, table->series + offset);
	series.bytes.failed |= !offset;
	return series;
}

static bool series_next(const struct go_table *table, struct series *series)
{
	uint32_t change = cursor_varint32(&series->bytes);
	if (!change && series->has_started)
		return false;
	uint64_t length = cursor_varint32(&series->bytes) * table->pc_step;
	if (!length)
		return false;
	series->has_started = true;
	series->value = (int32_t)((uint32_t)series->value + (change & 1 ? ~(change >> 1) : change >> 1));
	series->end += length;
	return true;
}

/* -1 where there is none. */
static int32_t value_at(const struct go_table *table, const struct go_function *function, uint32_t offset,
                        uint64_t address)
{
	struct series series = series_at(table, function, offset);
	while (address >= function->entry && address < function->end && series_next(table, &series))
		if (address < series.end)
			return series.value;
	return -1;
}

size_t go_function_count(const struct go_table *table)
{
	return table ? table->count : 0;
}

bool go_function_by_index(const struct go_table *table, size_t index, struct go_function *out)
{
	if (index >= go_function_count(table))
		return false;
	uint64_t record = record_by_index(table, index), next = entry_by_index(table, index + 1);
	uint32_t flags = field_of(table, record, table->layout->flags_field) >> 8;
	*out = (struct go_function){
		.entry = entry_by_index(table, index),
		.name = string_at(table, table->names + field_of(table, record, FIELD_NAME)),
		.argument_size = field_of(table, record, FIELD_ARGUMENT_SIZE),
		/* The flags came with 1.17, which has the magic of 1.16. */
		.may_write_sp = table->module.layout < GO_LAYOUT_1_18 || flags & FLAG_WRITES_SP,
		.record = record,
	};
	/* Padding may follow it, or C code that is not listed. The frame sizes end where it does. */
	struct series sizes = series_at(table, out, field_of(table, record, FIELD_FRAME_SIZES));
	while (sizes.end < next && series_next(table, &sizes))
		continue;
	out->end = MIN_OF(sizes.end, next);
	return out->end > out->entry && *out->name;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *out)
{
	size_t low = 0, high = go_function_count(table);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (entry_by_index(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && go_function_by_index(table, low - 1, out) && address < out->end;
}

bool go_function_named(const struct go_table *table, const char *name, struct go_function *out)
{
	for (size_t i = 0; i < go_function_count(table); i++) {
		uint32_t offset = field_of(table, record_by_index(table, i), FIELD_NAME);
		if (!strcmp(string_at(table, table->names + offset), name) &&
		    go_function_by_index(table, i, out) && !go_is_generated(table, out))
			return true;
	}
	return false;
}

int64_t go_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address)
{
	return value_at(table, function, field_of(table, function->record, FIELD_FRAME_SIZES), address);
}

static const char *file_at(const struct go_table *table, const struct go_function *function, uint64_t address)
{
	int32_t number = value_at(table, function, field_of(table, function->record, FIELD_FILES), address);
	if (number < 0)
		return "";
	uint64_t first =
		table->module.layout == GO_LAYOUT_1_2 ? 0 : field_of(table, function->record, FIELD_UNIT);
	uint64_t offset = number_at(table, table->units + 4 * (first + (uint64_t)number), 4);
	return offset == NO_OFFSET ? "" : string_at(table, table->files + offset);
}

struct go_line go_line_at(const struct go_table *table, const struct go_function *function, uint64_t address)
{
	const char *file = file_at(table, function, address);
	int32_t line = value_at(table, function, field_of(table, function->record, FIELD_LINES), address);
	if (!*file || line < 0)
		return (struct go_line){ 0 };
	return (struct go_line){ file, (unsigned)line };
}

bool go_is_assembly(const struct go_table *table, const struct go_function *function)
{
	/* It may start with a macro from a header. */
	const char *suffix = strrchr(file_at(table, function, function->entry), '.');
	return suffix && (!strcmp(suffix, ".s") || !strcmp(suffix, ".h"));
}

bool go_is_generated(const struct go_table *table, const struct go_function *function)
{
	return strstr(file_at(table, function, function->entry), "<autogenerated>");
}

/* 0 if the function has no inlined call. */
static uint32_t inline_series(const struct go_table *table, const struct go_function *function)
{
	if (field_of(table, function->record, FIELD_SERIES_COUNT) <= INLINE_INDEX_SERIES)
		return 0;
	return field_of(table, function->record, table->layout->flags_field + 1U + INLINE_INDEX_SERIES);
}

/* The offsets of a record's series follow its fields, and then come those of its data. */
static uint64_t tree_address(const struct go_table *table, const struct go_function *function)
{
	const struct layout *layout = table->layout;
	if (field_of(table, function->record, layout->flags_field) >> 24 <= layout->tree_number)
		return 0;
	uint64_t first =
		layout->flags_field + 1U + (uint64_t)field_of(table, function->record, FIELD_SERIES_COUNT);
	if (layout->has_offsets) {
		uint32_t offset = field_of(table, function->record, first + layout->tree_number);
		return offset != NO_OFFSET ? table->data_base + offset : 0;
	}
	uint64_t pointers = table->module.table_address + field_offset(table, function->record, first);
	pointers += -pointers % table->entry_size;
	return go_pointer_at(&table->module, pointers + layout->tree_number * table->entry_size);
}

bool go_inlined_call_by_index(const struct go_table *table, const struct go_function *function, size_t index,
                              struct go_inlined_call *out)
{
	uint64_t tree = tree_address(table, function);
	struct cursor call = go_bytes_at(&table->module, tree + (uint64_t)index * table->layout->call_size);
	cursor_bytes(&call, table->layout->call_name_offset);
	uint64_t name = table->names + cursor_uint(&call, 4), caller = cursor_uint(&call, 4);
	*out = (struct go_inlined_call){ string_at(table, name), function->entry + caller };
	/* The oldest layout has other things between its names. */
	bool starts_name = table->module.layout == GO_LAYOUT_1_2 || name == table->names ||
	                   !number_at(table, name - 1, 1);
	return tree && !call.failed && starts_name && *out->name && out->caller_address < function->end;
}

bool go_inlined_call_at(const struct go_table *table, const struct go_function *function, uint64_t address,
                        struct go_inlined_call *out)
{
	int32_t index = value_at(table, function, inline_series(table, function), address);
	return index >= 0 && go_inlined_call_by_index(table, function, (size_t)index, out);
}

size_t go_inlined_call_count(const struct go_table *table, const struct go_function *function)
{
	struct series indexes = series_at(table, function, inline_series(table, function));
	int64_t highest = -1;
	while (indexes.end < function->end && series_next(table, &indexes))
		highest = MAX_OF(highest, (int64_t)indexes.value);
	/* Each has an instruction in its caller. */
	return MIN_OF((uint64_t)(highest + 1), function->end - function->entry);
}

/* Zeros would pass for calls of the first function, so one must be of another. */
static bool trees_are_readable(const struct go_table *table)
{
	const char *first_name = string_at(table, table->names);
	size_t checked = 0, others = 0;
	for (size_t i = 0; i < table->count && checked < TREES_TO_CHECK; i++) {
		struct go_function function;
		struct go_inlined_call call;
		size_t count = go_function_by_index(table, i, &function)
		                       ? go_inlined_call_count(table, &function)
		                       : 0;
		checked += count > 0;
		while (count) {
			if (!go_inlined_call_by_index(table, &function, --count, &call))
				return false;
			others += call.name != first_name;
		}
	}
	return !checked || others;
}

static bool find_data_base(struct go_table *table)
{
	for (size_t i = MODULE_FIRST_DATA_BASE; i < GO_MODULE_WORDS; i++) {
		table->data_base = table->module.words[i];
		if (trees_are_readable(table))
			return true;
	}
	return false;
}

static bool read_header(struct go_table *table)
{
	const struct go_module_data *module = &table->module;
	struct cursor header = table->bytes;
	cursor_seek(&header, 6);
	table->pc_step = cursor_uint(&header, 1);
	cursor_uint(&header, 1);
	table->count = cursor_uint(&header, module->word_size);
	table->entry_size = table->layout->has_offsets ? 4 : module->word_size;
	if (table->count > header.size / (2 * table->entry_size))
		return false;
	if (module->layout == GO_LAYOUT_1_2) {
		table->index = header.pos;
		table->units = number_at(table, table->index + (2 * table->count + 1) * table->entry_size, 4);
		return !header.failed;
	}
	/* The count of files, and the start of the code, which 1.26 no longer fills in. */
	cursor_bytes(&header, (uint64_t)module->word_size * (table->layout->has_offsets ? 2 : 1));
	uint64_t *const parts[] = { &table->names, &table->units, &table->files, &table->series,
		                    &table->index };
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		*parts[i] = cursor_uint(&header, module->word_size);
	table->records = table->index;
	table->text = module->words[MODULE_TEXT];
	/* They differ if the linker has split the code and moved its parts. */
	return !header.failed && entry_by_index(table, 0) == module->words[MODULE_MIN_PC] &&
	       entry_by_index(table, table->count) == module->words[MODULE_MAX_PC];
}

/* In order and inside the file, so that reading every function takes no longer than reading the code. */
static bool has_sound_index(const struct go_table *table)
{
	uint64_t first = entry_by_index(table, 0), last = first;
	for (uint64_t i = 1; i <= table->count; i++) {
		uint64_t entry = entry_by_index(table, i);
		if (entry < last)
			return false;
		last = entry;
	}
	struct cursor code = go_bytes_at(&table->module, first);
	return last > first && last - first <= cursor_left(&code);
}

static bool read_table(struct go_table *table, const struct image *image, struct error *err)
{
	if (!go_module_data_find(image, &table->module))
		return error_set(err, "Go's table of functions is missing, or has an unknown layout");
	table->layout = &layouts[table->module.layout];
	table->bytes = go_bytes_at(&table->module, table->module.table_address);
	if (!read_header(table) || !has_sound_index(table) ||
	    (table->layout->has_offsets && !find_data_base(table)))
		return error_set(err, "Go's table of functions is damaged, or has an unknown layout");
	return true;
}

bool go_table_open(const struct image *image, struct go_table **out, struct error *err)
{
	*out = NULL;
	if (!image_is_go(image))
		return true;
	struct go_table *table = must_calloc(1, sizeof(*table));
	if (!read_table(table, image, err)) {
		go_table_close(table);
		return false;
	}
	*out = table;
	return true;
}

void go_table_close(struct go_table *table)
{
	if (!table)
		return;
	go_module_data_free(&table->module);
	free(table);
}
