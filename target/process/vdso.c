#include "target/process/vdso.h"

#include <inttypes.h>
#include <string.h>

#include "common/io.h"
#include "target/base/procfs.h"
#include "target/base/text_file.h"

#define MAX_VDSO_SIZE (256 * KIB)

static bool note_if_vdso(void *context, const struct mapping_report *mapping)
{
	if (strcmp(mapping->path, "[vdso]") != 0)
		return true;
	*(struct mapping_report *)context = *mapping;
	return false;
}

void vdso_read(struct vdso *vdso, uint32_t pid)
{
	struct mapping_report mapping = { 0 };
	if (vdso->image.size || !procfs_each_mapping(pid, note_if_vdso, &mapping))
		return;
	size_t size = (size_t)MIN_OF(mapping.end - mapping.start, MAX_VDSO_SIZE);
	uint8_t *image = buffer_reserve(&vdso->image, size);
	AUTO_CLOSE int memory = open_formatted("/proc/%" PRIu32 "/mem", pid);
	if (image && read_exactly_at(memory, image, size, mapping.start) &&
	    identity_of_memory(image, size, &vdso->identity))
		vdso->image.size = size;
}
