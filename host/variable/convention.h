/* Tells which of its architecture's calling conventions a function follows. */
#pragma once

#include "host/variable/frame.h"

/* It reads the frame's function, entry and producer. */
const struct calling_convention *convention_of(const struct site_frame *frame);
