/* A profile as a table or a tree, in text or in JSON. */
#pragma once

#include "host/profile/call_tree.h"
#include "host/profile/calls.h"
#include "host/profile/process_shares.h"

enum report_view {
	VIEW_TABLE,
	VIEW_TREE,
	VIEW_CALLERS,
};

struct report {
	/* The caller sets these, and zeroes the rest. */
	struct selection selection;
	enum report_view view;
	struct sort_keys keys;   /* For a tree, only those of threads. */
	function_list functions; /* Whose callers are shown. The report frees it. */
	/* Lighter totals are left out: in percent of the profile, or of the heaviest of `functions`. */
	double min_percent;
	bool starts_with_processes; /* report_build clears it unless a whole system was sampled. */

	struct process_shares processes;
	uint64_t whole;
	group_list groups;
	struct call_tree tree;
	size_t hidden;
};

void report_build(struct report *report);
void report_free(struct report *report);
#define AUTO_REPORT __attribute__((cleanup(report_free)))

/* A line of headings and then a line for each group or row of the tree, or nothing if there are none. */
void describe_report_rows(struct buffer *out, const struct report *report);
/* The same, under a header on the recording's quality, in lines that start with '#'. */
void describe_report(struct buffer *out, const struct report *report);
void describe_report_json(struct buffer *out, const struct report *report, struct calls *calls);
