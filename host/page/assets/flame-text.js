// Numbers as text, and text as elements. Names are untrusted: they reach the document only as text nodes.
"use strict";

const NS_PER_SECOND = 1e9;

/** @param {string} a @param {string} b */
const compareText = (a, b) => Number(a > b) - Number(a < b);

/**
 * Only none reads 0% and only all 100%.
 * @param {number} share
 */
function formatShare(share) {
	if (share > 0 && share < 0.0005)
		return "<0.1%";
	return share < 1 && share >= 0.9995 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

/**
 * With every nanosecond, and no zeros at the end.
 * @param {number} ns
 */
const formatSeconds = ns => (ns / NS_PER_SECOND).toFixed(9).replace(/\.?0+$/, "");

/** @param {number} ns */
function formatDuration(ns) {
	const power = Math.min(3, Math.floor(Math.log10(Math.max(ns, 1)) / 3));
	return `${Number((ns / 1000 ** power).toPrecision(4))} ${["ns", "µs", "ms", "s"][power]}`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
	const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
	return `${(bytes / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const COUNT_FORMAT = new Intl.NumberFormat("en");

/** @param {number} count @param {string} plural */
function formatCount(count, plural) {
	return `${COUNT_FORMAT.format(count)} ${count === 1 ? plural.replace(/s$/, "") : plural}`;
}

/** @param {number} weight @param {string} unit */
function formatWeight(weight, unit) {
	if (unit === "ns")
		return formatDuration(weight);
	return unit === "bytes" ? formatBytes(weight) : formatCount(weight, unit);
}

/**
 * "1.2 s, 600 samples".
 * @param {number} weight @param {number} samples @param {string} unit
 */
function formatAmount(weight, samples, unit) {
	const count = formatCount(samples, "samples");
	if (unit === "samples" || !samples)
		return count;
	return `${formatWeight(weight, unit)}, ${count}`;
}

/**
 * A share, and the amount behind it. In a comparison, both amounts and their samples.
 * @param {Slice} slice @param {Sum} sum
 */
function describeSum(slice, sum) {
	const share = formatShare(slice.share(sum));
	const {comparison, unit, weight} = slice.profile;
	if (comparison)
		return comparison.describe({amounts: comparison.amountsOf(sum), samples: [sum.samplesBefore, sum.samples]});
	if (unit === "bytes" || unit === "allocations") {
		const error = sum.variance ? ` ±${Math.ceil(100 * Math.sqrt(sum.variance) / (sum.weight || 1))}%` : "";
		return [share, formatWeight(sum.weight, unit) + error];
	}
	return [share, weight === "cpu" ? formatAmount(sum.weight, sum.samples, unit) : formatDuration(sum.weight)];
}

/** @param {string} id */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const inputById = id => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
	const made = document.createElement(tag);
	made.className = className;
	made.append(...children);
	return made;
}

/** @param {string} className @param {string} text @param {() => void} action */
function actionButton(className, text, action) {
	const button = element("button", className, text);
	button.onclick = action;
	return button;
}
