/*
 * Names the addresses of an ELF file, given in hex, one a line. Each frame, innermost first, is a line of
 * NAME, MANGLED, FILE:LINE and the FILE:LINE of the definition, between tabs. An empty line ends an address.
 */
#include <inttypes.h>
#include <stdio.h>

#include "host/symbolize/symbolizer.h"

static void print_frames(const struct location *location)
{
	for (; location; location = location->inlined_into) {
		const struct function *function = location->function;
		printf("%s\t%s\t%s:%u\t%s:%u\n", function->name, function->mangled,
		       location->source.file ?: "??", location->source.line,
		       function->definition.file ?: "??", function->definition.line);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct error err = { .text = "usage: symbolize ELF [DEBUG_FILE] <ADDRESSES" };
	struct module_set modules = { 0 };
	struct module *module = module_set_get(&modules, argc > 1 ? argv[1] : "", &(struct identity){ 0 });
	module->is_loaded = true;
	if (argc < 2 || !image_open(argv[1], &module->binary, &err) ||
	    (argc > 2 && !image_open(argv[2], &module->debug, &err)) ||
	    !go_table_open(module->binary, &module->go_table, &err)) {
		fprintf(stderr, "%s\n", err.text);
		module_set_free(&modules);
		return 1;
	}
	struct symbolizer *symbolizer = symbolizer_new();
	symbolizer_set_naming(symbolizer, (struct naming){ .with_lines = true });
	for (char line[64]; fgets(line, sizeof(line), stdin);) {
		uint64_t offset = 0;
		bool is_loaded = image_offset_of(module->binary, strtoull(line, NULL, 16), &offset);
		print_frames(symbolize_user(symbolizer, is_loaded ? module : NULL, offset));
	}
	symbolizer_free(symbolizer);
	module_set_free(&modules);
	return 0;
}
