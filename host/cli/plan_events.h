/* Turns a plan's options into the events of one board. */
#pragma once

#include "host/cli/plan_options.h"

/* Adds all events but the probes. The agent must be running. */
bool plan_add_events(const struct arguments *arguments, struct board *board, struct planned *planned,
                     struct error *err);
/* Adds the events that tell of deaths. They come last, so that no other's index depends on them. */
void plan_add_deaths(const struct arguments *arguments, const struct board *board, struct planned *planned);
/* Adds --user-regs and --intr-regs. */
bool plan_add_registers(const struct arguments *arguments, const struct arch *arch, struct planned *planned,
                        struct error *err);
