#include "host/profile/window.h"

static bool add_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	struct window *window = context;
	struct consumer slice = profile_consumer(&window->slices[window->newest % WINDOW_SLICES]);
	uint64_t before = window->last_sample_time ?: sample->raw->time - sample->elapsed;
	window->last_sample_time = MAX_OF(before, sample->raw->time);
	if (!window->is_frozen)
		window->lengths[window->newest % WINDOW_SLICES] += window->last_sample_time - before;
	return window->is_frozen || slice.sample(slice.context, sample, err);
}

struct consumer window_consumer(struct window *window)
{
	return (struct consumer){ .context = window, .sample = add_sample };
}

static void empty(struct profile *profile)
{
	profile_free(profile);
	*profile = (struct profile){ 0 };
}

void window_advance(struct window *window, uint64_t now)
{
	if (window->is_frozen)
		return;
	uint64_t newest = now / MAX_OF(window->length / WINDOW_SLICES, 1);
	for (uint64_t i = 0; i < MIN_OF(newest - window->newest, WINDOW_SLICES); i++) {
		empty(&window->slices[(newest - i) % WINDOW_SLICES]);
		window->lengths[(newest - i) % WINDOW_SLICES] = 0;
	}
	window->newest = newest;
}

const struct profile *window_profile(struct window *window)
{
	window->joined.stacks.count = 0;
	for (size_t i = 0; i < WINDOW_SLICES; i++)
		vec_for_each(stack, &window->slices[i].stacks)
			vec_push(&window->joined.stacks, *stack);
	return &window->joined;
}

uint64_t window_elapsed(const struct window *window)
{
	uint64_t ns = 0;
	for (size_t i = 0; i < WINDOW_SLICES; i++)
		ns += window->lengths[i];
	return ns;
}

void window_clear(struct window *window)
{
	for (size_t i = 0; i < WINDOW_SLICES; i++) {
		empty(&window->slices[i]);
		window->lengths[i] = 0;
	}
	empty(&window->joined);
}
