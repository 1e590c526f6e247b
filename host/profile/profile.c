#include "host/profile/profile.h"

static const struct stack_origin *origin_of(struct profile *profile, const struct resolved_sample *sample)
{
	const struct sample *raw = sample->raw;
	const void *thread = map_get_or_new(&profile->threads, (uint64_t)raw->pid << 32 | raw->tid,
	                                    key_of(sample->comm), 1);
	if (sample->process) /* An id may be used again. */
		thread = map_get_or_new(&profile->threads, key_of(sample->process), key_of(thread), 1);
	uint32_t cpu = profile->keeps_cpus_apart ? raw->cpu : UNKNOWN_CPU;
	uint64_t detail =
		(uint64_t)sample->event->leader->info.index << 32 | (uint32_t)(cpu << 8) | sample->end;
	struct stack_origin *origin =
		map_get_or_new(&profile->origins, key_of(thread), detail, sizeof(*origin));
	if (!origin->root) {
		*origin = (struct stack_origin){ sample->event->leader,
			                         raw->pid,
			                         raw->tid,
			                         sample->board,
			                         sample->comm,
			                         sample->end,
			                         NULL,
			                         cpu,
			                         lineage_hold(sample->process) };
		origin->root = map_get_or_new(&profile->nodes, key_of(origin), 0, sizeof(*origin->root));
		origin->root->origin = origin;
	}
	return origin;
}

struct stack_node *profile_node_of(struct profile *profile, const struct resolved_sample *sample)
{
	struct stack_node *node = origin_of(profile, sample)->root;
	for (size_t i = sample->frame_count; i-- > 0;) {
		const struct location *location = sample->frames[i].location;
		struct stack_node *callee = node->last_callee;
		if (!callee || callee->location != location)
			callee = map_get_or_new(&profile->nodes, key_of(node), key_of(location),
			                        sizeof(*callee));
		if (!callee->caller)
			*callee = (struct stack_node){ .caller = node,
				                       .location = location,
				                       .origin = node->origin };
		node = node->last_callee = callee;
	}
	return node;
}

static bool add_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	(void)err;
	struct profile *profile = context;
	struct stack_node *node = profile_node_of(profile, sample);
	if (!node->samples)
		vec_push(&profile->stacks, node);
	node->samples += 1 + sample->further_samples;
	node->variance += sample->variance;
	node->period += sample->raw->period;
	node->squares += (double)sample->raw->period * (double)sample->raw->period;
	return true;
}

struct consumer profile_consumer(struct profile *profile)
{
	return (struct consumer){ .context = profile, .sample = add_sample };
}

void profile_free(struct profile *profile)
{
	vec_free(&profile->stacks);
	map_free_with_values(&profile->threads);
	map_for_each(origin, &profile->origins)
		lineage_release(((struct stack_origin *)origin->value)->process);
	map_free_with_values(&profile->origins);
	map_free_with_values(&profile->nodes);
}
