/* One recording, from its plan to its last block. */
#pragma once

#include <poll.h>

#include "target/record/command.h"
#include "target/record/output.h"

/* While things happen, recorder_work wants calling this often. */
#define RECORDER_WORK_INTERVAL_MS 100

struct recorder;

/*
 * Borrows the plan, and `command`, which it starts if the plan has one. On failure nothing has been written,
 * and the command has not run.
 */
bool recorder_start(const struct plan *plan, struct launched_command *command, struct output_sink sink,
                    struct recorder **out, struct error *err);
/* Borrows a plan that has only probes. */
bool recorder_add_probes(struct recorder *recorder, const struct plan *plan, struct error *err);
/* Writes the rest of the recording, and frees the recorder. Fails if a counter turned out not to work. */
bool recorder_finish(struct recorder *recorder, struct error *err);

/* The descriptors that become readable when there is work. Returns how many, and fills at most `max`. */
size_t recorder_poll_fds(const struct recorder *recorder, struct pollfd *fds, size_t max);
/* How long the caller may wait on those, with signals_poll. */
int recorder_timeout_ms(const struct recorder *recorder);
/* Returns false when the recording is over: its time is up, or what it watched has ended. */
bool recorder_work(struct recorder *recorder);
