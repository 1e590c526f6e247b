/* What the views and exports of a history share. Whatever these append is harmless. */
#pragma once

#include "host/base/json.h"
#include "host/history/causes.h"

/* "camd 412", or only the name for NULL. */
void describe_thread(struct buffer *out, const char *comm, const struct history_thread *thread);
/* "callee < caller < ...": the program's own innermost frames, after the library call that they made, if
 * wanted. */
void describe_place(struct buffer *out, const struct shared_stack *stack, bool with_library_call);
/* "running", "waiting for a lock" and so on. */
const char *span_state_doing(enum span_state state);
/* That, and the place. */
void describe_doing(struct buffer *out, enum span_state state, const struct shared_stack *stack);
/* For a cause that has a taker: what that was, and where. */
void describe_taker(struct buffer *out, const struct cause *cause);
/* "kept off the CPU by" that, and so on. */
void describe_taking(struct buffer *out, const struct cause *cause);
/* "woken by a timer" and so on. */
void describe_waking(struct buffer *out, const struct waking *waking);
/* "thread", "timer" and so on, for JSON. */
const char *wake_source_name(enum wake_source source);
/* Fails, naming the view's option, unless every input has switches. */
bool require_switches(const struct history *history, const char *option, struct error *err);
/* The recording, its quality, and what it lacks to explain waits, in lines that start with '#'. */
void describe_history(struct buffer *out, const struct overview *overview, const struct history *history);

/* These two write members of an object. `thread` and `stack` may be NULL. */
void write_thread_members(struct json *json, const char *comm, const struct history_thread *thread);
void write_stack_members(struct json *json, const struct shared_stack *stack);
void write_waking(struct json *json, const char *key, const struct waking *waking, bool with_ids);
void write_causes(struct json *json, const char *key, const struct causes *causes);
/* Begins the outermost object, and writes the members that every such view has. */
void begin_history_object(struct json *json, const struct overview *overview, const struct history *history,
                          const char *view);
