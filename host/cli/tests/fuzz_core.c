/* An ELF core file, through the pipeline and a view. */
#include <elf.h>
#include <string.h>

#include "host/cli/tests/fuzzing_views.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size >= SELFMAG && !memcmp(data, ELFMAG, SELFMAG))
		view_bytes(data, size);
	return 0;
}
