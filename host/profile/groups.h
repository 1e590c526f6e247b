/* A profile's weight by function, or by any other list of keys. */
#pragma once

#include "host/profile/profile.h"

enum sort_key {
	KEY_BOARD,
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_CPU,
	KEY_EVENT,
	KEY_DSO, /* From here on, a key belongs to a frame and not to a thread. */
	KEY_SYM,
	KEY_SRCLINE,
	KEY_COUNT,
};

/* By enum sort_key, and ending with NULL. */
extern const char *const sort_key_names[];

struct sort_keys {
	enum sort_key items[KEY_COUNT];
	size_t count;
};

#define BY_FUNCTION ((struct sort_keys){ { KEY_DSO, KEY_SYM }, 2 })

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);

struct weight_sums {
	uint64_t self, self_samples;
	uint64_t total, total_samples; /* A sample counts once, however many of its frames belong here. */
	double self_variance, total_variance;
	const struct stack_node *last; /* The last stack that added to the total. */
};

/* All the frames of one stack must be added before those of the next. */
void weights_add(struct weight_sums *weights, const struct stack_node *stack, bool is_self,
                 const struct weight *weight);
uint64_t selection_weight(const struct selection *selection);
double selection_variance(const struct selection *selection);

/* Appends what `node` has for that key, as raw text. Files are named by their whole paths, or briefly. */
void key_text(struct buffer *out, const struct selection *selection, const struct stack_node *node,
              enum sort_key key, bool is_brief);

struct group {
	const struct stack_node *example; /* One frame of it. */
	struct weight_sums weights;
};

/* Heaviest first: by self, then by total. The caller frees it. */
typedef VEC(struct group) group_list;
/* Functions of one name are one group, unless the keys have KEY_DSO too. */
group_list profile_groups(const struct selection *selection, const struct sort_keys *keys);
void groups_sort_by_total(group_list *groups);

typedef VEC(const struct function *) function_list;
/* The sampled functions that `name` stands for, heaviest first. If there are none, it suggests names. */
bool profile_find_functions(const struct selection *selection, const char *name, function_list *out,
                            struct error *err);
void function_list_free(function_list *list);
#define AUTO_FUNCTION_LIST __attribute__((cleanup(function_list_free)))
