// Colours, which come from the style sheet, and the drawing of one frame.
"use strict";

const ROW_HEIGHT = 22;
const MIN_LABELLED_WIDTH = 28;

/**
 * @typedef {object} Look
 * @property {string} text
 * @property {string} fill
 * @property {string} ink
 * @property {string} [border]
 * @property {boolean} [italic]
 * @property {boolean} [hatched]
 * @property {boolean} [gone]
 */

/**
 * Sizes a canvas's pixels to its box, which clears it.
 * @param {HTMLCanvasElement} canvas
 */
function freshContext(canvas) {
	canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
	canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	context.scale(devicePixelRatio, devicePixelRatio);
	context.textBaseline = "middle";
	return context;
}

/**
 * Colours are #rrggbb.
 * @param {string} from @param {string} to @param {number} part
 */
function blend(from, to, part) {
	return "#" + [1, 3, 5].map(at => {
		const [a, b] = [from, to].map(colour => parseInt(colour.slice(at, at + 2), 16));
		return Math.round(a + (b - a) * part).toString(16).padStart(2, "0");
	}).join("");
}

/**
 * From 0 to 1, so that a function keeps its shade everywhere.
 * @param {string} name
 */
function shadeOf(name) {
	let hash = 0;
	for (let i = 0; i < name.length; i++)
		hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1);
	return (hash >>> 24) / 255;
}

/** The theme at the time that it was made. */
class Palette {
	constructor() {
		/** @private */
		this.style = getComputedStyle(document.body);
		/** @private @type {Map<string, string>} */
		this.known = new Map();
		this.font = `12px ${this.style.fontFamily}`;
	}

	/** @param {string} name */
	colour(name) {
		const colour = this.known.get(name) || this.style.getPropertyValue(`--${name}`).trim();
		this.known.set(name, colour);
		return colour;
	}

	/** @param {Label} label */
	ofKind({name, kind}) {
		if (kind === "user" || kind === "kernel")
			return blend(this.colour(kind), this.colour(`${kind}-far`), shadeOf(name));
		return this.colour(kind === "cut" ? "card" : kind);
	}

	/**
	 * Blue to orange, which stay apart in the common kinds of colour blindness.
	 * @param {number} change From -1 to 1.
	 */
	ofChange(change) {
		return blend(this.colour("same"), this.colour(change > 0 ? "grew" : "shrank"), Math.min(1, Math.abs(change)));
	}
}

/**
 * In a comparison, every frame of a function has the colour of that function's verdict.
 * @param {Branch} branch @param {Palette} palette @param {Uint8Array | null} marks @returns {Look}
 */
function lookOfBranch(branch, palette, marks) {
	const {comparison, labels} = branch.shape.slice.profile, label = labels[branch.label];
	if (!label)
		return {text: nameOf(branch), fill: palette.colour(comparison ? "same" : "thread"), ink: palette.colour("text")};
	const look = {
		text: comparison && label.kind === "kernel" ? `${label.name} [k]` : label.name,
		fill: comparison ? palette.ofChange(comparison.strength(branch.label)) : palette.ofKind(label),
		ink: palette.colour("ink"),
		italic: branch.isInlined,
		hatched: label.kind === "cut",
		gone: comparison?.of(branch.label)?.total.amounts[1] === 0,
	};
	if (marks && !marks[branch.label])
		return {...look, fill: blend(look.fill, palette.colour("faded"), 0.7), ink: blend(look.ink, look.fill, 0.3)};
	if (marks && !comparison)
		return {...look, fill: palette.colour("match")};
	if (look.hatched || look.gone)
		return {...look, border: palette.colour(look.hatched ? "cut" : "muted")};
	if (look.italic && !comparison)
		return {...look, border: look.fill, fill: blend(look.fill, palette.colour("card"), 0.6)};
	return marks ? {...look, border: palette.colour("text")} : look;
}

/** @param {CanvasRenderingContext2D} context @param {string} text @param {number} room */
function shorten(context, text, room) {
	let width = context.measureText(text).width, shown = text;
	for (let length = text.length; width > room && length > 1; width = context.measureText(shown).width) {
		length = Math.max(1, Math.min(length - 1, Math.floor(length * room / width)));
		shown = `${text.slice(0, length)}…`;
	}
	return shown;
}

/**
 * Stripes the current path.
 * @param {CanvasRenderingContext2D} context @param {DOMRect} area
 */
function hatch(context, {left, right, top, bottom, height}) {
	context.save();
	context.clip();
	context.globalAlpha *= 0.3;
	context.beginPath();
	for (let x = left - height; x < right; x += 6) {
		context.moveTo(x, bottom);
		context.lineTo(x + height, top);
	}
	context.stroke();
	context.restore();
}

/** @param {CanvasRenderingContext2D} context @param {DOMRect} area @param {number} inset */
function traceFrame(context, {left, right, top, bottom, width}, inset) {
	const [x0, x1, y0, y1] = [left + inset, right - inset, top + inset, bottom - inset];
	const radius = width > 8 ? 3 : 0;
	context.beginPath();
	context.moveTo(x0 + radius, y0);
	context.arcTo(x1, y0, x1, y1, radius);
	context.arcTo(x1, y1, x0, y1, radius);
	context.arcTo(x0, y1, x0, y0, radius);
	context.arcTo(x0, y0, x1, y0, radius);
	context.closePath();
}

/** @param {CanvasRenderingContext2D} context @param {DOMRect} area @param {Look} look @param {string} font */
function paintFrame(context, area, look, font) {
	const border = area.width > 3 && look.border;
	traceFrame(context, area, border ? 0.5 : 0);
	context.fillStyle = (!border && !look.gone && look.border) || look.fill;
	context.fill();
	if (border) {
		context.strokeStyle = border;
		context.setLineDash(look.gone ? [3, 2] : []);
		context.stroke();
		context.setLineDash([]);
		if (look.hatched)
			hatch(context, area);
	}
	if (area.width < MIN_LABELLED_WIDTH)
		return;
	context.font = look.italic ? `italic ${font}` : font;
	context.fillStyle = look.ink;
	const text = shorten(context, look.text, area.width - 9), middle = area.top + area.height / 2 + 0.5;
	context.fillText(text, area.left + 5, middle);
	if (look.gone)
		context.fillRect(area.left + 5, middle - 0.5, context.measureText(text).width, 0.75);
}
