#include "host/perf_data/perf_deferred.h"

#include "host/base/alloc.h"

struct deferred_chain {
	size_t size;
	uint8_t addresses[];
};

bool deferred_chains_add(struct deferred_chains *chains, struct cursor body)
{
	uint64_t cookie = cursor_le64(&body);
	struct cursor addresses = cursor_array(&body, cursor_le64(&body), 8);
	if (body.failed)
		return false;
	/* Each event that asked for it gets a copy. */
	if (map_get(&chains->by_cookie, cookie, 0))
		return true;
	struct deferred_chain *chain =
		map_get_or_new(&chains->by_cookie, cookie, 0, sizeof(*chain) + addresses.size);
	chain->size = addresses.size;
	if (addresses.size)
		memcpy(chain->addresses, addresses.data, addresses.size);
	return true;
}

void deferred_chains_remove(struct deferred_chains *chains, struct cursor body)
{
	free(map_remove(&chains->by_cookie, cursor_le64(&body), 0));
}

bool deferred_chains_find(const struct deferred_chains *chains, uint64_t cookie, struct cursor *out)
{
	const struct deferred_chain *chain = map_get(&chains->by_cookie, cookie, 0);
	if (chain)
		*out = cursor_over(chain->addresses, chain->size);
	return chain != NULL;
}

void deferred_chains_free(struct deferred_chains *chains)
{
	map_free_with_values(&chains->by_cookie);
}
