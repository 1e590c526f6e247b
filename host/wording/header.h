/* What a view says first: which samples, from where, and how good they are. All of it is harmless. */
#pragma once

#include "host/base/json.h"
#include "host/profile/groups.h"

/* "1.50 s of wall time", for a weight that has a text. */
void describe_weighed_sum(struct buffer *out, const struct selection *selection);
/* One line: how many samples of what, or their sum if the weight has a text for it, and from where. */
void describe_selection(struct buffer *out, const struct selection *selection);
/* The recording's quality, and the events that are not shown, in lines that start with '#'. */
void describe_caveats(struct buffer *out, const struct overview *overview, const struct event *event);
/* Both, with a '#' before the first too. */
void describe_selection_header(struct buffer *out, const struct selection *selection);
/* The same with a count of samples, whatever the weight. `event` is NULL when none has samples. */
void describe_header(struct buffer *out, const struct overview *overview, const struct event *event);
/* The same facts, as the members of a JSON object. */
void write_recording_members(struct json *json, const struct overview *overview, const struct event *event);
/* Begins a view's outermost object with `version`, and those facts as `recording`. */
void begin_view_object(struct json *json, const struct overview *overview, const struct event *event);
/* The end of such a first line: from where, and how many were lost. */
void describe_source(struct buffer *out, const struct overview *overview);
/* A line that starts with '#', if the event has samples of its own that a view does not show. */
void describe_other_event(struct buffer *out, const struct event *other);
/* A line that starts with '#', unless the file is whole. */
void describe_damage(struct buffer *out, const struct overview *overview);
