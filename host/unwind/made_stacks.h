/* The starts of stacks that no call began: those of fibers, and of threads that are being born. */
#pragma once

#include "host/unwind/walk.h"

/*
 * makecontext and Boost give a fiber's function a return address that follows no call, and that leads to
 * exit. The site must be such an address.
 */
bool is_end_of_fiber(const struct arch *arch, const struct code_site *site);

/* For a stack that was cut. If it is whole after all, this makes it so. `first` is its innermost site. */
void recognize_made_stack(const struct walk *walk, const struct code_site *first, struct user_stack *out);
