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
 * In percentage points.
 * @param {number} change
 */
function formatChange(change) {
	const size = Math.abs(100 * change).toFixed(1);
	return Number(size) ? (change > 0 ? "+" : "−") + size : size;
}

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

/**
 * "1.2 s, 600 samples".
 * @param {number} weight @param {number} samples @param {string} unit
 */
function formatAmount(weight, samples, unit) {
	const count = formatCount(samples, "samples");
	if (unit === "samples" || !samples)
		return count;
	return `${unit === "ns" ? formatDuration(weight) : formatCount(weight, unit)}, ${count}`;
}

/**
 * A share, and the amount behind it.
 * @param {Slice} slice @param {Sum} sum
 */
function describeSum(slice, sum) {
	const share = formatShare(slice.share(sum));
	const {isDiff, unit} = slice.profile;
	if (unit === "bytes" || unit === "allocations") {
		const format = (/** @type {number} */ amount) => unit === "bytes" ? formatBytes(amount) : formatCount(amount, unit);
		const error = sum.variance ? ` ±${Math.ceil(100 * Math.sqrt(sum.variance) / (sum.weight || 1))}%` : "";
		return isDiff ? [`${formatShare(slice.shareBefore(sum))} → ${share}`,
			`${format(sum.weightBefore)} → ${format(sum.weight)}`] :
			[share, format(sum.weight) + error];
	}
	if (!slice.profile.isDiff && slice.profile.weight !== "cpu")
		return [share, formatDuration(sum.weight)];
	if (!slice.profile.isDiff)
		return [share, formatAmount(sum.weight, sum.samples, slice.profile.unit)];
	return [`${formatShare(slice.shareBefore(sum))} → ${share}`,
		`${COUNT_FORMAT.format(sum.samplesBefore)} → ${formatCount(sum.samples, "samples")}`];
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
