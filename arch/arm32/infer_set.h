/* Tells ARM code from Thumb code by the look of it. */
#pragma once

#include "arch/arm32/bits.h"

/* As `infer_mode` in struct frame_rules. A sample lacks cpsr, so the code around it must tell its set. */
bool arm_infer_mode(struct cursor code, uint8_t *mode);
