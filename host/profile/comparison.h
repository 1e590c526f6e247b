/* Runs before and after, function by function, with each change tested against noise. */
#pragma once

#include "host/profile/profile.h"

/* The chance that noise alone marks any change in a whole comparison. */
#define FALSE_ALARM_RATE 0.01

enum {
	BEFORE,
	AFTER,
	SIDE_COUNT
};

/* What a weight is divided by before it is compared. */
enum basis {
	BASIS_RUN,    /* Nothing. */
	BASIS_SECOND, /* The recording's duration. */
	BASIS_SHARE,  /* The recording's whole weight. */
};

struct compared_side {
	const char *path;
	const struct overview *overview;
	const struct profile *profile;
	const struct event *event; /* It has samples. */
};

/* Weights and samples are sums over a side's runs. */
struct change {
	uint64_t weight[SIDE_COUNT], samples[SIDE_COUNT];
	double squares;              /* The sum of both sides' squared periods. */
	double variance[SIDE_COUNT]; /* Of an estimate of the heap. */
	double amount[SIDE_COUNT];   /* The weight, on the comparison's basis. */
	double p_value, p_limit;
	double net_percent; /* The change, less what the machine's own slowness explains. */
	bool is_beyond_noise;
};

struct compared_function {
	const char *name;
	const char *module; /* A file's short name, AFTER's if it is there; NULL if it is in several. */
	bool is_kernel;
	struct change self, total;
};

struct comparison {
	/* The caller sets these, and zeroes the rest. */
	VEC(struct compared_side) runs[SIDE_COUNT]; /* From 1 to MAX_RUNS_A_SIDE each. */
	const struct weight *weight;
	enum basis basis;

	size_t typical_run[SIDE_COUNT];         /* The one with the median amount. */
	struct compared_side sides[SIDE_COUNT]; /* Those runs. */
	double divisor[SIDE_COUNT];             /* From weights to amounts. */
	double typical_divisor[SIDE_COUNT];     /* The same for the typical run alone. */
	struct change whole;
	VEC(struct compared_function) functions; /* Changes beyond noise first, then by the change of self. */
	double p_limit;                          /* That of every change, unless there are several runs. */
	struct interner names;
};

/* Fails when the sides cannot be compared: other events, or counts of samples taken at other rates. */
bool comparison_make(struct comparison *comparison, struct error *err);
bool comparison_has_several_runs(const struct comparison *comparison);
void comparison_free(struct comparison *comparison);
#define AUTO_COMPARISON __attribute__((cleanup(comparison_free)))

/*
 * The name under which a frame of `side` is matched: its function's, or "[FILE]" for nameless code of a build
 * that the other side lacks. Equal names are equal pointers, valid as long as the comparison.
 */
const char *comparison_name(struct comparison *comparison, int side, const struct location *location);

/* "noise"; else "slower" or "faster", or for the heap "more" or "less". */
const char *change_verdict(const struct comparison *comparison, const struct change *change);
/* What gives a function its verdict: its self if that is beyond noise, else its total. */
const struct change *deciding_change(const struct compared_function *function);
/* In percent of the amount before: infinite for what is new. */
double change_percent(const struct change *change);
/* Whether it grew by more than both `percent` and the noise. */
bool change_exceeds(const struct change *change, double percent);
