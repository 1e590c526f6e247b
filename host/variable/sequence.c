#include "host/variable/sequence.h"

#include <assert.h>
#include <linux/version.h>

#define MAX_SINGLE_READS 8 /* In a window that is shown, where each takes one of the probe's fetches. */

struct probe_value value_missing(const char *marker)
{
	return (struct probe_value){ .kind = VALUE_UNAVAILABLE, .marker = marker };
}

struct probe_value value_constant(uint64_t number)
{
	return (struct probe_value){ .parts = { { FROM_CONSTANT, .constant = number, .size = 8 } },
		                     .part_count = 1 };
}

struct probe_value number_in(const struct probed_file *file, struct object object, uint64_t offset,
                             unsigned bit_offset, unsigned bit_count)
{
	struct probe_value value = { .kind = VALUE_UNSIGNED };
	object.offset += offset;
	const char *marker = object_read(file, &object, bit_offset, bit_count, &value);
	return marker ? value_missing(marker) : value;
}

static struct probe_value word_in(const struct probed_file *file, struct object object, uint64_t offset)
{
	return number_in(file, object, offset, 0, 8U * file->arch->word_size);
}

static struct probe_value address_value(const struct probed_file *file, struct formula address)
{
	struct probe_value value = word_in(file, object_holding(address), 0);
	if (!value.marker)
		value.kind = VALUE_POINTER;
	return value;
}

static struct count length_of(const struct probed_file *file, const struct object *object,
                              const struct library_type *library, struct formula start)
{
	if (library->length_form == LENGTH_FIXED)
		return (struct count){ .number = value_constant(library->length) };
	if (library->length_form == LENGTH_BEFORE_DATA)
		return (struct count){ .number = word_in(file, object_at(start), -library->length) };
	struct count count = { .number = word_in(file, *object, library->length) };
	if (library->length_form == LENGTH_STORED)
		return count;
	if (!library->inner.size)
		return (struct count){ .number = value_missing(MARKER_TYPE) };
	count.is_distance = true;
	count.start = address_value(file, start);
	count.stride = library->is_bits ? 0 : library->inner.size;
	count.extra = value_constant(0);
	if (library->length_form == LENGTH_TO_END_BIT)
		count.extra = number_in(file, *object, library->length + file->arch->word_size, 0, 32);
	return count;
}

struct sequence sequence_of(const struct probed_file *file, const struct object *object,
                            const struct library_type *library)
{
	struct sequence sequence = { .element = library->inner,
		                     .is_text = library->is_text,
		                     .is_bits = library->is_bits };
	struct object data = *object;
	data.offset += library->data;
	if (library->kind == LIBRARY_ARRAY) {
		sequence.element = type_inner(library->inner);
		sequence.run.start = object_address(&data);
	} else {
		sequence.run.start = object_pointer(file, &data);
	}
	sequence.run.length = length_of(file, object, library, sequence.run.start);
	if (library->length_form == LENGTH_FIXED)
		sequence.run.capacity = library->length;
	const struct short_form *form = &library->short_form;
	if (form->capacity) {
		data.offset = object->offset + form->data;
		sequence.has_short_form = true;
		sequence.is_long = number_in(file, *object, form->byte, form->is_long_bit, 1);
		sequence.short_run.start = object_address(&data);
		sequence.short_run.length.number = number_in(file, *object, form->byte, form->length_bit, 7);
		sequence.short_run.capacity = form->capacity;
	}
	return sequence;
}

static struct probe_value unless_missing(struct probe_value value, size_t needed_operands)
{
	for (size_t i = 0; i < needed_operands; i++) {
		if (value.operands.items[i].kind == VALUE_UNAVAILABLE) {
			value_give_up(&value, value.operands.items[i].marker);
			break;
		}
	}
	return value;
}

struct probe_value value_of_count(const struct count *count)
{
	if (!count->is_distance)
		return count->number;
	struct probe_value value = { .kind = VALUE_DISTANCE, .stride = count->stride };
	vec_push(&value.operands, count->number);
	vec_push(&value.operands, count->start);
	vec_push(&value.operands, count->extra);
	return unless_missing(value, DISTANCE_OPERANDS);
}

struct probe_value value_choice(struct probe_value number, uint64_t threshold, struct probe_value if_above,
                                struct probe_value otherwise)
{
	struct probe_value value = { .kind = VALUE_CHOICE, .threshold = threshold };
	vec_push(&value.operands, number);
	vec_push(&value.operands, if_above);
	vec_push(&value.operands, otherwise);
	return unless_missing(value, otherwise.kind == VALUE_UNAVAILABLE ? 2 : 1);
}

bool kernel_fetches_arrays(const struct probed_file *file)
{
	return !file->kernel_version || file->kernel_version >= KERNEL_VERSION(4, 20, 0);
}

static size_t bytes_of(uint64_t stride, size_t element_count)
{
	return stride ? element_count * stride : (element_count + 7) / 8;
}

static void add_reads(const struct probed_file *file, struct formula start, int64_t offset, int64_t end,
                      unsigned unit, value_list *operands)
{
	while (offset < end) {
		struct probe_value read = number_in(file, object_at(start), (uint64_t)offset, 0, 8 * unit);
		size_t count = MIN_OF((size_t)(end - offset + unit - 1) / unit, (size_t)MAX_ARRAY_ELEMENTS);
		if (!kernel_fetches_arrays(file))
			count = 1;
		if (!read.marker)
			read.kind = VALUE_POINTER;
		read.element_count = count > 1 ? count : 0;
		read.is_window = true;
		vec_push(operands, read);
		offset += (int64_t)(count * unit);
	}
}

struct probe_value value_buffer(const struct probed_file *file, const struct run *run,
                                struct probe_value element, struct sequence_window window)
{
	assert(window.stride <= 8 && bytes_of(window.stride, window.element_count) <= MAX_WINDOW);
	unsigned unit = window.stride == 4 ? 4 : 8;
	if (window.is_exact)
		unit = 1;
	if (!kernel_fetches_arrays(file)) {
		unit = 8;
		if (!window.is_exact && window.stride)
			window.element_count =
				MIN_OF(window.element_count, MAX_SINGLE_READS * 8 / window.stride);
	}
	if (run->capacity)
		window.element_count = MIN_OF(window.element_count, run->capacity);
	struct probe_value value = { .kind = VALUE_BUFFER,
		                     .stride = window.stride,
		                     .element_count = window.element_count,
		                     .is_text = window.is_text };
	vec_push(&value.operands, value_of_count(&run->length));
	vec_push(&value.operands, address_value(file, run->start));
	vec_push(&value.operands, element);
	add_reads(file, run->start, -WINDOW_LEAD, (int64_t)bytes_of(window.stride, window.element_count),
	          unit, &value.operands);
	return unless_missing(value, value.operands.count);
}

void buffer_value_shorten(struct probe_value *buffer, size_t element_count)
{
	assert(buffer->kind == VALUE_BUFFER && element_count <= buffer->element_count);
	buffer->element_count = element_count;
	size_t left = WINDOW_LEAD + bytes_of(buffer->stride, element_count), kept = BUFFER_WINDOW;
	while (left && kept < buffer->operands.count) {
		struct probe_value *read = &buffer->operands.items[kept++];
		size_t unit = read->parts[0].size;
		read->element_count = MIN_OF(read->element_count, (left + unit - 1) / unit);
		left -= MIN_OF(left, unit * MAX_OF(read->element_count, 1));
	}
	buffer->operands.count = kept;
}
