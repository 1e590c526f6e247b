#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

/* One sorted line for each distinct stack that is selected: "COMM;outermost;...;innermost COUNT". */
void export_folded(FILE *out, const struct selection *selection);
