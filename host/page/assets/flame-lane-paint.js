// Draws the timeline's lanes and its axis.
"use strict";

const NAME_WIDTH = 150;
const MIN_ITEM_WIDTH = 2;

/** One drawing of a canvas, whose width after the names shows `view`. */
class LanePainter {
	/** @param {HTMLCanvasElement} canvas @param {Span} view */
	constructor(canvas, view) {
		this.context = freshContext(canvas);
		this.palette = new Palette();
		this.view = view;
		this.width = canvas.clientWidth;
		this.scale = (this.width - NAME_WIDTH) / (view.to - view.from);
		this.context.font = this.palette.font.replace("12px", "11px");
	}

	/** @param {number} time */
	x(time) {
		return Math.max(NAME_WIDTH, Math.min(this.width, NAME_WIDTH + (time - this.view.from) * this.scale));
	}

	/** @private @param {string} colour @param {number} x @param {number} y @param {number} width @param {number} height */
	fill(colour, x, y, width, height) {
		this.context.fillStyle = this.palette.colour(colour);
		this.context.fillRect(x, y, width, height);
	}

	/** @private @param {string} colour @param {string} text @param {number} x @param {number} y @param {number} room */
	write(colour, text, x, y, room) {
		this.context.fillStyle = this.palette.colour(colour);
		this.context.fillText(shorten(this.context, text, room), x, y + 0.5);
	}

	axis() {
		const step = roundStep(100 / this.scale), digits = Math.max(0, 9 - Math.floor(Math.log10(step)));
		for (let time = Math.ceil(this.view.from / step) * step; this.x(time) < this.width - 60; time += step) {
			this.fill("muted", Math.round(this.x(time)), 4, 1, 14);
			this.write("muted", `${(time / NS_PER_SECOND).toFixed(digits)} s`, this.x(time) + 4, 9, 96);
		}
	}

	/** @param {Lane} lane @param {boolean} isIncluded Whether the graph has this thread. */
	lane(lane, isIncluded) {
		this.fill("line", 0, lane.top, this.width, 1);
		this.write(isIncluded ? "text" : "unknown", lane.title, 0, lane.top + LANE_PADDING + SPAN_HEIGHT / 2, NAME_WIDTH - 10);
		lane.tracks.forEach(track => this.track(track));
	}

	/**
	 * Narrow items share columns of pixels, in which each kind is as tall as its share of the time.
	 * @private @param {Track} track
	 */
	track(track) {
		const {items} = track;
		/** @type {Map<number, Map<string, number>>} */
		const columns = new Map();
		for (let at = itemAfter(items, this.view.from); at < items.length && items[at].from < this.view.to; at++) {
			const item = items[at], left = this.x(item.from), right = this.x(item.to);
			if (right - left >= MIN_ITEM_WIDTH) {
				this.item(item, track, Math.floor(left), Math.ceil(right) - Math.floor(left));
				continue;
			}
			for (let x = Math.floor(left); x < right; x++) {
				const shares = columns.get(x) || new Map(), share = Math.min(right, x + 1) - Math.max(left, x);
				const running = share * (item.running || 0);
				shares.set("running", (shares.get("running") || 0) + running);
				columns.set(x, shares.set(item.kind, (shares.get(item.kind) || 0) + share - running));
			}
		}
		columns.forEach((shares, x) => this.column(shares, x, track));
	}

	/** @private @param {Map<string, number>} shares @param {number} x @param {Track} track */
	column(shares, x, {top, height}) {
		let bottom = top + height;
		for (const kind of [...STATES, "interrupt", "chosen", "call"].filter(known => shares.get(known))) {
			const size = Math.min(bottom - top, Math.max(2, (shares.get(kind) || 0) * height));
			bottom -= size;
			this.fill(kind, x, bottom, 1, size);
		}
	}

	/** @private @param {Item} item @param {Track} track @param {number} left @param {number} width */
	item(item, {top, height}, left, width) {
		const {context} = this, isCall = !STATES.includes(item.kind), running = height * (item.running || 0);
		this.fill(item.kind === "unknown" ? "card" : item.kind, left, top, width - Number(isCall || item.lane.isCpu), height);
		this.fill("running", left, top + height - running, width, running);
		if (item.kind === "unknown") {
			const area = new DOMRect(left, top, width, height);
			context.strokeStyle = this.palette.colour("text");
			traceFrame(context, area, 0);
			hatch(context, area);
		}
		if (width < 44 || item.kind === "merged")
			return;
		const ink = item.kind === "chosen" ? "card" : ["running", "lock", "io", "interrupt"].includes(item.kind) ? "on-strong" :
			item.kind === "runnable" ? "on-bright" : "text";
		const text = [describeItem(item), width > 160 && item.detail].filter(Boolean).join(" · ");
		this.write(ink, text, left + 4, top + height / 2, width - 8);
	}

	/** @param {Span} span @param {number} top @param {number} height */
	band({from, to}, top, height) {
		if (to < this.view.from || from > this.view.to)
			return;
		this.context.globalAlpha = 0.45;
		this.fill("card", NAME_WIDTH, top, this.x(from) - NAME_WIDTH, height);
		this.fill("card", this.x(to), top, this.width - this.x(to), height);
		this.context.globalAlpha = 1;
		for (const time of [from, to])
			this.fill("accent", Math.round(this.x(time)) - Number(time === from), top, 1, height);
	}

	/**
	 * Outlines an item, and points at its end from the lane that woke it.
	 * @param {Item} item @param {Track} track @param {Lane | undefined} waker
	 */
	mark(item, {top, height}, waker) {
		const {context} = this, left = this.x(item.from), x = this.x(item.to);
		if (item.to < this.view.from || item.from > this.view.to)
			return;
		context.strokeStyle = context.fillStyle = this.palette.colour("text");
		context.lineWidth = 1.5;
		context.strokeRect(left, top, Math.max(1, x - left), height);
		if (!waker || item.to > this.view.to)
			return;
		const start = waker.top + LANE_PADDING + SPAN_HEIGHT / 2;
		const [tip, back] = start < top ? [top, top - 7] : [top + height, top + height + 7];
		context.fillRect(x - 0.75, start, 1.5, back - start);
		context.beginPath();
		context.arc(x, start, 3.5, 0, 2 * Math.PI);
		context.moveTo(x, tip);
		context.lineTo(x - 4.5, back);
		context.lineTo(x + 4.5, back);
		context.fill();
	}
}
