/* The programs for boards that xanalyze carries inside itself. */
#pragma once

#include "arch/arch.h"
#include "common/cursor.h"

struct board_program {
	const char *file_name, *title;
	/* Its bytes. There are none if the build left that architecture out. */
	struct cursor (*file)(const struct arch *arch);
};

extern const struct board_program agent_program, relay_program, assistant_program, heap_library;
