/* Turns a hit of one of the kernel's probe events into samples of the recording's, and pairs calls on the
 * way. */
#pragma once

#include "target/probe/probes.h"
#include "target/record/output.h"

/* `state` is that of a probe group. */
void probe_hit(struct probes *probes, struct event_state *state, struct output *output, struct thread *thread,
               const struct sample *sample);
