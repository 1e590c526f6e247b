#include "host/page/flame_svg.h"

#include <string.h>

#include "common/checksum.h"
#include "host/base/escape.h"
#include "host/base/fold.h"
#include "host/profile/call_tree.h"
#include "host/wording/header.h"

#define WIDTH 1200.0
#define MARGIN 10
#define ROW_HEIGHT 18
/* Of the 12-pixel monospaced font. */
#define LETTER_WIDTH 7.3
#define TEXT_INSET 3
#define MIN_LETTERS 3
/* Frames under a tenth of a pixel are left out. */
#define THINNEST_PART 12000

bool names_an_svg(const char *path)
{
	const char *ending = strrchr(path, '.');
	return ending && !strcasecmp(ending, ".svg");
}

/* `text` is valid UTF-8. After `letters` of them it ends with an ellipsis. */
static void add_markup_text(struct buffer *out, const char *text, size_t size, size_t letters)
{
	size_t count = count_characters(text, size);
	for (size_t i = 0, shown = 0; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80 && ++shown == letters && count > letters) {
			buffer_printf(out, "&#8230;");
			return;
		}
		/* XML has no way to write U+FFFE and U+FFFF. */
		if (!strncmp(text + i, "\xef\xbf\xbe", 3) || !strncmp(text + i, "\xef\xbf\xbf", 3)) {
			buffer_printf(out, "&#65533;");
			i += 2;
		} else {
			buffer_printf(out, strchr("<>&", text[i]) ? "&#%d;" : "%c", text[i]);
		}
	}
}

static void add_name(struct buffer *out, const char *name, size_t letters)
{
	AUTO_BUFFER struct buffer harmless = { 0 };
	escape_text(&harmless, name);
	add_markup_text(out, buffer_text(&harmless), harmless.size, letters);
}

/* Nameless code may be compared under the name of its file. NULL for a thread or a cut. */
static const struct change *change_of(const struct comparison *comparison, const struct function *function)
{
	if (!comparison || !function)
		return NULL;
	AUTO_FREE char *file = must_asprintf("[%s]", short_file_name(function->file));
	const char *names[] = { function->name, file };
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		vec_for_each(compared, &comparison->functions)
			if (compared->is_kernel == function->is_kernel && !strcmp(compared->name, names[i]))
				return deciding_change(compared);
	return NULL;
}

/* A function keeps its shade everywhere. */
static void add_colour(struct buffer *out, const struct tree_row *row, const struct change *change)
{
	unsigned shade = (unsigned)(fnv_update(FNV_START, row->name, strlen(row->name)) % 48);
	if (!row->function || (change && !change->is_beyond_noise))
		buffer_printf(out, "#d8d8d8");
	else if (change ? change_percent(change) < 0 : row->function->is_kernel)
		buffer_printf(out, "#%02x%02xf0", 130 + shade, 175 + shade);
	else
		buffer_printf(out, "#f8%02x%02x", 160 + shade, 90 + shade);
}

static void add_frame(struct buffer *out, const struct selection *selection,
                      const struct comparison *comparison, const struct tree_row *row, uint64_t start,
                      uint64_t whole, size_t y)
{
	double scale = (WIDTH - 2 * MARGIN) / (double)whole;
	double x = MARGIN + scale * (double)start, width = scale * (double)row->weights.total;
	const struct change *change = change_of(comparison, row->function);
	buffer_printf(out, "<g><title>");
	add_name(out, row->name, SIZE_MAX);
	buffer_printf(out, " (%.2f%%", 100 * (double)row->weights.total / (double)whole);
	if (selection->weight->text)
		buffer_printf(out, ", %s", selection->weight->text(row->weights.total).text);
	if (change)
		buffer_printf(out, ", %s", change_verdict(comparison, change));
	buffer_printf(out, ")</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" fill=\"", x, y,
	              width, ROW_HEIGHT - 1);
	add_colour(out, row, change);
	buffer_printf(out, "\"/>");
	if (width >= 2 * TEXT_INSET + MIN_LETTERS * LETTER_WIDTH) {
		buffer_printf(out, "<text x=\"%.2f\" y=\"%zu\">", x + TEXT_INSET, y + ROW_HEIGHT - 5);
		add_name(out, row->name, (size_t)((width - 2 * TEXT_INSET) / LETTER_WIDTH));
		buffer_printf(out, "</text>");
	}
	buffer_printf(out, "</g>\n");
}

/* Returns where they end. */
static size_t add_heading(struct buffer *out, const struct selection *selection, const char *title,
                          bool is_comparison)
{
	AUTO_BUFFER struct buffer header = { 0 };
	AUTO_BUFFER struct buffer folded = { 0 };
	describe_selection_header(&header, selection);
	if (is_comparison)
		buffer_printf(&header,
		              "Widths are those after. Orange grew, blue fell, and grey is within noise.\n");
	fold_lines(&folded, buffer_text(&header));
	size_t y = MARGIN + ROW_HEIGHT;
	buffer_printf(out, "<text x=\"%d\" y=\"%zu\" font-weight=\"bold\">", MARGIN, y);
	add_name(out, title, SIZE_MAX);
	buffer_printf(out, "</text>\n");
	for (const char *notes = buffer_text(&folded); *notes;) {
		notes += strspn(notes, "# ");
		size_t length = strcspn(notes, "\n");
		y += ROW_HEIGHT;
		buffer_printf(out, "<text x=\"%d\" y=\"%zu\">", MARGIN, y);
		add_markup_text(out, notes, length, SIZE_MAX);
		buffer_printf(out, "</text>\n");
		notes += length + (notes[length] == '\n');
	}
	return y + MARGIN;
}

void flame_svg(struct buffer *out, const struct selection *selection, const char *title,
               const struct comparison *comparison)
{
	uint64_t whole = selection_weight(selection);
	AUTO_CALL_TREE struct call_tree tree = { 0 };
	if (whole)
		call_tree_of_callees(&tree, selection,
		                     &(struct sort_keys){ .items = { KEY_COMM }, .count = 1 },
		                     whole / THINNEST_PART + 1);
	size_t depth = 0;
	vec_for_each(row, &tree.rows)
		depth = MAX_OF(depth, row->depth + 1);

	AUTO_BUFFER struct buffer body = { 0 };
	size_t bottom = add_heading(&body, selection, title, comparison) + depth * ROW_HEIGHT;
	AUTO_FREE uint64_t *next_start = must_calloc(depth + 1, sizeof(*next_start)); /* By depth. */
	vec_for_each(row, &tree.rows) {
		uint64_t start = next_start[row->depth + 1] = next_start[row->depth];
		add_frame(&body, selection, comparison, row, start, whole,
		          bottom - (row->depth + 1) * ROW_HEIGHT);
		next_start[row->depth] += row->weights.total;
	}
	buffer_printf(
		out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%zu\" viewBox=\"0 0 %.0f %zu\" "
		"font-family=\"monospace\" font-size=\"12\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s</svg>\n",
		WIDTH, bottom + MARGIN, WIDTH, bottom + MARGIN, buffer_text(&body));
	out->failed |= body.failed;
}
