/* What the calling conventions of arm32 and arm64 share. Each serves the member of the same name. */
#pragma once

#include "arch/calling.h"

/* Whether an instruction since the last branch has begun to release the frame. */
bool arm_is_in_epilogue(struct cursor code, bool (*is_branch)(uint64_t word),
                        bool (*releases_frame)(uint64_t word));
/* The two assemblers differ only in their registers' names. */
bool arm_parse_operand(const char *text, bool (*take_register)(const char **text, unsigned *reg),
                       struct sdt_operand *out);
