/* The vDSO has no file, so its image travels in the recording. */
#pragma once

#include "common/identity.h"

struct vdso {
	struct buffer image; /* Empty until it has been read. */
	struct identity identity;
};

/* Reads it from a process's memory, unless that has been done. */
void vdso_read(struct vdso *vdso, uint32_t pid);
