#include "target/base/event_state.h"

struct event_state event_state_for(const struct event_request *request, uint32_t index)
{
	struct event_info info = {
		.index = index,
		.kind = request->kind,
		.name = request->name,
		.perf_type = request->perf_type,
		.perf_config = request->perf_config,
		.frequency_asked = request->frequency,
		.period = request->period,
		.stack_mode = request->stack_mode,
		.stack_size = request->stack_size,
		.exact_user_regs = request->exact_user_regs,
		.intr_regs = request->intr_regs,
		.host_note = request->host_note,
		.host_note_size = request->host_note_size,
	};
	return (struct event_state){ .info = info, .request = request };
}
