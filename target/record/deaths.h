/* Keeps the fatal signals of watched processes, and who sent them. */
#pragma once

#include "target/record/scheduling.h"

struct death_watch {
	uint64_t oom_kills; /* As last seen. */
	struct outsider sender;
};

/* `sample` is a hit of one of the events of death_event, in any process, and is changed. */
void deaths_take(struct death_watch *watch, struct output *output, const struct task_table *tasks,
                 const struct event_state *event, struct sample *sample);
