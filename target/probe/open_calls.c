#include "target/probe/open_calls.h"

#include "target/base/small_libc.h"

struct open_call_node {
	struct open_call_node *next;
	struct call_key key;
	uint64_t start;
};

static struct open_call_node **bucket_of(struct open_calls *calls, const struct call_key *key)
{
	return &calls->buckets[((uint32_t)key->stack_pointer + key->pid) % OPEN_CALL_BUCKETS];
}

static bool is_at_same_place(const struct call_key *a, const struct call_key *b)
{
	return a->pid == b->pid && a->stack_pointer == b->stack_pointer;
}

static bool returns_differ(const struct call_key *a, const struct call_key *b)
{
	return a->return_address && b->return_address && a->return_address != b->return_address;
}

static void remove_node(struct open_calls *calls, struct open_call_node **link)
{
	struct open_call_node *node = *link;
	*link = node->next;
	free(node);
	calls->count--;
}

/* Calls share a place only after a tail call, which keeps the return address. */
static void insert_node(struct open_calls *calls, struct open_call_node *node, bool is_tail_call)
{
	const struct call_key *key = &node->key;
	struct open_call_node **link = bucket_of(calls, key);
	while (*link) {
		const struct call_key *other = &(*link)->key;
		bool was_left =
			(other->function == key->function && !is_tail_call) || returns_differ(other, key);
		if (is_at_same_place(other, key) && was_left)
			remove_node(calls, link);
		else
			link = &(*link)->next;
	}
	node->next = NULL;
	*link = node;
}

bool open_calls_begin(struct open_calls *calls, const struct call_key *key, uint64_t time, bool is_tail_call)
{
	struct open_call_node *node = table_alloc(sizeof(*node));
	if (!node)
		return false;
	node->key = *key;
	node->start = time;
	calls->count++;
	insert_node(calls, node, is_tail_call);
	return true;
}

static struct open_call_node **find_link(struct open_calls *calls, const struct call_key *key,
                                         uint64_t *start)
{
	for (struct open_call_node **link = bucket_of(calls, key); *link; link = &(*link)->next) {
		const struct call_key *other = &(*link)->key;
		bool is_unsure = key->may_be_foreign && (!key->return_address || !other->return_address);
		if (is_at_same_place(other, key) && other->function == key->function &&
		    !returns_differ(other, key) && !is_unsure) {
			*start = (*link)->start;
			return link;
		}
	}
	return NULL;
}

bool open_calls_find(struct open_calls *calls, const struct call_key *key, uint64_t *start)
{
	return find_link(calls, key, start);
}

bool open_calls_end(struct open_calls *calls, const struct call_key *key, uint64_t *start)
{
	struct open_call_node **link = find_link(calls, key, start);
	if (link)
		remove_node(calls, link);
	return link;
}

/* Takes the calls in part of a process's memory out of their buckets, and returns them as a list. */
static struct open_call_node *detach(struct open_calls *calls, uint32_t pid, uint64_t bottom, uint64_t top)
{
	struct open_call_node *detached = NULL;
	for (size_t i = 0; calls->count && i < OPEN_CALL_BUCKETS; i++) {
		for (struct open_call_node **link = &calls->buckets[i], *node; (node = *link);) {
			bool is_inside = node->key.stack_pointer >= bottom && node->key.stack_pointer <= top;
			if (!is_inside || (pid && node->key.pid != pid)) {
				link = &node->next;
				continue;
			}
			*link = node->next;
			node->next = detached;
			detached = node;
		}
	}
	return detached;
}

void open_calls_move(struct open_calls *calls, uint32_t pid, uint64_t bottom, uint64_t top, uint64_t new_top)
{
	for (struct open_call_node *node = detach(calls, pid, bottom, top - 1), *next; node; node = next) {
		next = node->next;
		node->key.stack_pointer += new_top - top;
		insert_node(calls, node, true);
	}
}

void open_calls_forget(struct open_calls *calls, uint32_t pid)
{
	for (struct open_call_node *rest = detach(calls, pid, 0, UINT64_MAX); rest;)
		remove_node(calls, &rest);
}
