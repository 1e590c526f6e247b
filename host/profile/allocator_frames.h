/* Folds the allocator's frames away, so that an allocation's innermost frame is its call site. */
#pragma once

#include "host/profile/frame.h"

/* The innermost one is the heap library's or a probed function's, and goes in any case. */
void fold_allocator_frames(frame_list *frames);
