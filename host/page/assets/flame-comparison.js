// The verdicts of a comparison. xanalyze makes them, so that they are those of diff's table.
"use strict";

/**
 * @typedef {object} Change Pairs are before, then after.
 * @property {number[]} amounts As --per says.
 * @property {number[]} samples
 * @property {number | null} percent Null for what is new.
 * @property {string} verdict "noise", "slower" or "faster"; for the heap, "more" or "less".
 *
 * @typedef {{name: string, kernel: boolean, verdict: string, self: Change, total: Change}} ComparedFunction
 *
 * @typedef {object} ComparisonData
 * @property {"run" | "second" | "share"} per
 * @property {number[]} divisors They turn each side's weights into amounts.
 * @property {Change} whole
 * @property {ComparedFunction[]} functions In the table's order.
 */

/** So that the smallest change beyond noise is still plainly not grey. */
const MIN_STRENGTH = 0.4;
/** @type {Record<string, number>} */
const VERDICT_SIGNS = {slower: 1, more: 1, noise: 0, faster: -1, less: -1};

/** @param {Change} change */
const sizeOfChange = ({amounts}) => Math.abs(amounts[1] - amounts[0]);
/** @param {ComparedFunction} row */
const decidingChange = row => row.self.verdict === "noise" ? row.total : row.self;
/** @param {string} verdict */
const verdictClass = verdict => ["shrank", "noise", "grew"][VERDICT_SIGNS[verdict] + 1];

/**
 * As in the table: ~ marks noise.
 * @param {Change} change
 */
function formatChange({amounts: [before, after], percent, verdict}) {
	const mark = verdict === "noise" ? "~" : "";
	if (!before && !after)
		return "";
	if (percent === null || !after)
		return mark + (after ? "new" : "gone");
	return `${mark}${percent < 0 ? "−" : "+"}${Math.abs(percent).toFixed(Number(percent < 1000))}%`;
}

class Comparison {
	/** @param {ComparisonData} data @param {Label[]} labels @param {string} unit */
	constructor(data, labels, unit) {
		this.data = data;
		this.unit = unit;
		const ranks = new Map(data.functions.map(({name, kernel}, rank) => [`${kernel} ${name}`, rank]));
		/** By label, its place in the table, or -1 if it is no function. */
		this.ranks = labels.map(label =>
			isFunction(label) ? ranks.get(`${label.kind === "kernel"} ${label.name}`) ?? -1 : -1);
		this.largest = data.functions.reduce(
			(most, row) => row.verdict === "noise" ? most : Math.max(most, sizeOfChange(decidingChange(row))), 0);
	}

	/** @param {number} label @returns {ComparedFunction | undefined} */
	of(label) {
		return this.data.functions[this.ranks[label]];
	}

	/**
	 * From -1 to 1, and 0 for noise.
	 * @param {number} label
	 */
	strength(label) {
		const row = this.of(label), sign = row ? VERDICT_SIGNS[row.verdict] : 0;
		return row && sign ? sign * (MIN_STRENGTH + (1 - MIN_STRENGTH) * sizeOfChange(decidingChange(row)) / this.largest) : 0;
	}

	/** @param {Sum} sum */
	amountsOf(sum) {
		return [sum.weightBefore / this.data.divisors[0], sum.weight / this.data.divisors[1]];
	}

	/**
	 * The amounts, and the samples behind them.
	 * @param {{amounts: number[], samples: number[]}} change
	 */
	describe({amounts, samples}) {
		const {per} = this.data;
		const text = amounts.map(amount => per === "share" ? formatShare(amount) : formatWeight(amount, this.unit));
		return [text.join(" → ") + (per === "second" ? " per second" : ""),
			`${COUNT_FORMAT.format(samples[0])} → ${formatCount(samples[1], "samples")}`];
	}

	showTotal() {
		const {per, whole} = this.data, isHeap = this.unit === "bytes" || this.unit === "allocations";
		const ending = whole.verdict === "noise" ? "which is within noise" : whole.verdict;
		byId("overall").className = per === "share" ? "noise" : verdictClass(whole.verdict);
		byId("overall").textContent = per === "share" ? "Shares are compared. When one grows, the others fall." :
			`Total: ${this.describe(whole)[0]}, ${formatChange(whole).replace("~", "")}, ${ending}.`;
		byId("scale-low").textContent = isHeap ? "Less" : "Faster";
		byId("scale-high").textContent = isHeap ? "More" : "Slower";
	}
}
