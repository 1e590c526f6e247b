/* `report --processes`. Whatever these append is harmless. */
#pragma once

#include "common/buffer.h"
#include "host/history/processes.h"

/* Of very many processes, the short ones are summed up in a row under their parent. */
void describe_processes(struct buffer *out, const struct overview *overview,
                        const struct processes *processes);
/* Leaves none out. */
void describe_processes_json(struct buffer *out, const struct overview *overview,
                             const struct processes *processes);
