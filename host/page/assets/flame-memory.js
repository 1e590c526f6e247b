// Memory over time, drawn on the chart of activity.
"use strict";

/**
 * @typedef {object} Curve Of all threads that the page has.
 * @property {string} name
 * @property {number} step In ns.
 * @property {number[]} bytes One for each step. The last holds to the end.
 */

/** @type {Record<string, string>} */
const CURVE_COLOURS = {Heap: "lock", Resident: "io", Anonymous: "running", Swapped: "interrupt"};

/** @param {Curve} curve */
const highestOf = curve => Math.max(0, ...curve.bytes);

/** @param {Curve[]} curves */
function showCurveLegend(curves) {
	byId("curves").replaceChildren(...curves.map(curve =>
		element("span", "", element("i", `state ${CURVE_COLOURS[curve.name]}`),
			`${curve.name}, at most ${formatBytes(highestOf(curve))}`)));
	if (curves.length)
		byId("time-title").textContent = "Memory";
}

/**
 * @param {CanvasRenderingContext2D} context @param {Palette} palette @param {Curve[]} curves
 * @param {number} scale Pixels for a ns. @param {number} height
 */
function drawCurves(context, palette, curves, scale, height) {
	const tallest = Math.max(1, ...curves.map(highestOf));
	context.save();
	context.lineWidth = 2;
	for (const {name, step, bytes} of curves) {
		const heights = bytes.map(amount => height - 1 - (height - 3) * amount / tallest);
		context.beginPath();
		heights.forEach((y, index) => context.lineTo(index * step * scale, y));
		context.lineTo(context.canvas.clientWidth, heights[heights.length - 1]);
		context.strokeStyle = palette.colour(CURVE_COLOURS[name]);
		context.stroke();
	}
	context.restore();
}
