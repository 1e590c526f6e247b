// Filtering and summing. Every number on the page comes from a Slice, and nothing here touches the document.
"use strict";

/**
 * @typedef {{from: number, to: number}} Span In ns since the start. `from` is inside, and `to` is not.
 * @typedef {{threads: Set<number> | null, span: Span | null}} Filter A null passes everything.
 * @typedef {{label: number, self: Sum, total: Sum}} FunctionRow
 */

/** An amount. The "before" side is zero unless two recordings are compared. */
class Sum {
	constructor() {
		this.weight = 0;
		this.samples = 0;
		this.weightBefore = 0;
		this.samplesBefore = 0;
		this.variance = 0;
	}
}

/** @param {Span} span */
const lengthOf = ({from, to}) => to - from;

/** @param {Span} a @param {Span} b */
const overlapOf = (a, b) => Math.max(0, Math.min(a.to, b.to) - Math.max(a.from, b.from));

/**
 * The weight of a cell in the span, or -1. A stretch gives the part that overlaps, and a bin must be wholly inside.
 * @param {Profile} profile @param {Span | null} span @param {Cell} cell
 */
function weightWithin(profile, span, {time, length, weight, freed}, resolution = profile.resolution) {
	if (freed < (span ? span.to : Infinity))
		return -1;
	if (!span || profile.weight === "peak")
		return weight;
	if (length)
		return Math.max(0, Math.min(time + length, span.to) - Math.max(time, span.from)) || -1;
	const end = resolution > FINEST_RESOLUTION ? Math.min(time + resolution, profile.duration) : time + 1;
	return time >= span.from && end <= span.to ? weight : -1;
}

/**
 * Gives `take` each cell in the span, with its weight there. For wall time, as with --time, the time that a thread ran
 * in the span is divided evenly among its samples there. If it has none, a stand-in has that time.
 * @param {Profile} profile @param {Span | null} span @param {(cell: Cell, weight: number) => void} take
 */
function weighCells(profile, span, take) {
	const running = span && profile.weight === "wall" ? profile.running : null;
	const times = new Float64Array(profile.threads.length), counts = new Float64Array(profile.threads.length);
	/** @type {Cell[]} */
	const samples = [];
	for (const cell of profile.cells) {
		const weight = weightWithin(profile, span, cell);
		if (weight >= 0 && running && profile.labels[profile.innermostLabel(cell.stack)].module !== STAND_IN_MODULE) {
			samples.push(cell);
			counts[cell.thread] += cell.samples;
		} else if (weight >= 0) {
			take(cell, weight);
		}
	}
	for (const cell of running?.cells || []) {
		const weight = weightWithin(profile, span, cell, running?.resolution);
		if (weight > 0 && counts[cell.thread])
			times[cell.thread] += weight;
		else if (weight > 0)
			take(cell, weight);
	}
	for (const cell of samples) {
		const weight = Math.round(times[cell.thread] * cell.samples / counts[cell.thread]);
		times[cell.thread] -= weight;
		counts[cell.thread] -= cell.samples;
		take(cell, weight);
	}
}

/** The part of a profile that passes a filter. */
class Slice {
	/** @param {Profile} profile @param {Filter} filter */
	constructor(profile, filter) {
		this.profile = profile;
		this.weights = new Float64Array(profile.stackCount);
		this.samples = new Float64Array(profile.stackCount);
		this.variances = new Float64Array(profile.stackCount);
		/** In the filter's time, whether it passes that thread or not. */
		this.threadWeights = new Float64Array(profile.threads.length);
		weighCells(profile, filter.span, (cell, weight) => {
			this.threadWeights[cell.thread] += weight;
			if (filter.threads && !filter.threads.has(cell.thread))
				return;
			this.weights[cell.stack] += weight;
			this.samples[cell.stack] += cell.samples;
			this.variances[cell.stack] += cell.variance;
		});
		/** Those that have samples. */
		this.stacks = [...this.samples.keys()].filter(stack => this.samples[stack] || this.weights[stack]);
		this.whole = this.sum(this.stacks);
	}

	/** @param {Sum} sum @param {number} stack */
	add(sum, stack) {
		if (stack < this.profile.firstAfter) {
			sum.weightBefore += this.weights[stack];
			sum.samplesBefore += this.samples[stack];
		} else {
			sum.weight += this.weights[stack];
			sum.samples += this.samples[stack];
			sum.variance += this.variances[stack];
		}
	}

	/** @param {number[]} stacks */
	sum(stacks) {
		const sum = new Sum();
		for (const stack of stacks)
			this.add(sum, stack);
		return sum;
	}

	/**
	 * From 0 to 1.
	 * @param {Sum} sum
	 */
	share(sum) {
		return sum.weight / (this.whole.weight || 1);
	}

	/**
	 * Sums those of `stacks` that have a marked label, each once.
	 * @param {number[]} stacks @param {Uint8Array} marks
	 */
	matched(stacks, marks) {
		const {frames, starts} = this.profile;
		return this.sum(stacks.filter(stack => {
			for (let at = starts[stack]; at < starts[stack + 1]; at++)
				if (marks[labelOf(frames[at])])
					return true;
			return false;
		}));
	}

	/**
	 * The functions on `stacks`. A recursive one's total has each sample once.
	 * @param {number[]} stacks
	 */
	functions(stacks) {
		const {frames, starts, labels} = this.profile;
		/** @type {FunctionRow[]} */
		const rows = labels.map((_, label) => ({label, self: new Sum(), total: new Sum()}));
		const lastStack = new Int32Array(labels.length).fill(-1);
		for (const stack of stacks) {
			for (let at = starts[stack]; at < starts[stack + 1]; at++) {
				const label = labelOf(frames[at]);
				if (lastStack[label] !== stack)
					this.add(rows[label].total, stack);
				lastStack[label] = stack;
				if (at + 1 === starts[stack + 1])
					this.add(rows[label].self, stack);
			}
		}
		return rows.filter(({label}) => lastStack[label] >= 0 && isFunction(labels[label]));
	}

	/**
	 * One function's sums by place in the source. Place 0 is what has no line.
	 * @param {number[]} stacks @param {number} label
	 */
	places(stacks, label) {
		const {frames, starts, places} = this.profile;
		/** @type {Map<number, FunctionRow & {lastStack: number}>} */
		const rows = new Map();
		for (const stack of stacks) {
			for (let at = starts[stack]; at < starts[stack + 1]; at++) {
				if (labelOf(frames[at]) !== label)
					continue;
				const row = rows.get(places[at]) || {label, self: new Sum(), total: new Sum(), lastStack: -1};
				rows.set(places[at], row);
				if (row.lastStack !== stack)
					this.add(row.total, stack);
				row.lastStack = stack;
				if (at + 1 === starts[stack + 1])
					this.add(row.self, stack);
			}
		}
		return rows;
	}
}

/**
 * The weight of those threads in each `step` of time. A stretch is shared among the steps that it covers.
 * @param {Profile} profile @param {Set<number> | null} threads @param {number} step
 */
function weightsOverTime(profile, threads, step) {
	const weights = new Float64Array(Math.ceil(profile.duration / step));
	for (const {thread, time, length, weight} of profile.cells) {
		if (threads && !threads.has(thread))
			continue;
		const first = Math.floor(time / step), end = time + length;
		if (!length)
			weights[first] += weight;
		for (let at = first; length && at * step < end; at++)
			weights[at] += Math.min(end, (at + 1) * step) - Math.max(time, at * step);
	}
	return weights;
}
