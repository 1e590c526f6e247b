// The chart of weight over time, on which a time range is chosen.
"use strict";

const AXIS_HEIGHT = 18;
const MIN_BAR_WIDTH = 6;
const MIN_SAMPLES_A_BAR = 8;
const MIN_DRAG = 3;
/** @type {Record<string, string>} */
const RANGE_HINTS = {live: "Drag to see what a range allocated and did not free", peak: "A range does not change the peak"};

/**
 * The least of 1, 2, 5, 10 and so on that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
	const power = 10 ** Math.floor(Math.log10(least));
	return power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
}

class ActivityChart {
	/** @param {Profile} profile @param {(span: Span | null) => void} onChange */
	constructor(profile, onChange) {
		showCurveLegend(profile.curves);
		this.profile = profile;
		this.onChange = onChange;
		this.canvas = /** @type {HTMLCanvasElement} */ (byId("activity"));
		this.samples = profile.cells.reduce((sum, cell) => sum + cell.samples, 0);
		/** @type {Filter} */
		this.filter = {threads: null, span: null};
		this.barLength = 1;
		this.bars = new Float64Array();

		this.canvas.onpointerdown = event => this.drag(event);
		this.fields = new RangeFields(profile, onChange);
		new ResizeObserver(() => this.show(this.filter)).observe(this.canvas);
	}

	/** @param {Filter} filter */
	show(filter) {
		const {duration, resolution} = this.profile;
		const most = Math.max(20, Math.min(this.canvas.clientWidth / MIN_BAR_WIDTH, this.samples / MIN_SAMPLES_A_BAR));
		this.filter = filter;
		this.barLength = Math.ceil(duration / most / resolution) * resolution;
		this.bars = this.profile.isOfHeldMemory && this.profile.curves.length ? new Float64Array() :
			weightsOverTime(this.profile, filter.threads, this.barLength);
		byId("time-hint").textContent = RANGE_HINTS[this.profile.weight] || (this.profile.isBinned ?
			`Drag to choose a time range. Only whole bins of ${formatDuration(resolution)} count.` :
			"Drag to choose a time range");
		this.draw(filter.span);
	}

	/**
	 * A click without a drag chooses the whole recording.
	 * @private @param {PointerEvent} start
	 */
	drag(start) {
		const {canvas} = this, {duration, resolution} = this.profile, perPixel = duration / canvas.clientWidth;
		const step = Math.max(resolution, 10 ** Math.floor(Math.log10(perPixel)));
		/** @param {PointerEvent} event */
		const spanTo = event => Math.abs(event.offsetX - start.offsetX) < MIN_DRAG ? null :
			spanBetween(duration, start.offsetX * perPixel, event.offsetX * perPixel, step);
		canvas.setPointerCapture(start.pointerId);
		canvas.onpointermove = event => {
			this.draw(spanTo(event));
			this.fields.show(spanTo(event));
		};
		canvas.onpointerup = event => this.onChange(spanTo(event));
		canvas.onlostpointercapture = () => {
			canvas.onpointermove = canvas.onpointerup = null;
			this.draw(this.filter.span);
			this.fields.show(this.filter.span);
		};
	}

	/** @param {Span | null} span */
	draw(span) {
		const {duration} = this.profile, {from, to} = span || {from: 0, to: duration};
		if (!this.canvas.clientWidth)
			return;
		const context = freshContext(this.canvas), palette = new Palette();
		const scale = this.canvas.clientWidth / duration, height = this.canvas.clientHeight - AXIS_HEIGHT;
		const tallest = Math.max(1, ...this.bars), barWidth = this.barLength * scale;
		this.bars.forEach((weight, index) => {
			const middle = (index + 0.5) * this.barLength, size = Math.ceil((height - 2) * weight / tallest);
			const left = Math.round(index * barWidth);
			context.fillStyle = palette.colour(middle >= from && middle < to ? "user" : "thread");
			context.fillRect(left, height - size, Math.round((index + 1) * barWidth) - left - 1, size);
		});
		drawCurves(context, palette, this.profile.curves, scale, height);
		this.drawAxis(context, palette, scale, height);
		if (span) {
			context.strokeStyle = palette.colour("accent");
			context.fillStyle = `${palette.colour("accent")}18`;
			traceFrame(context, new DOMRect(from * scale, 0, (to - from) * scale, height + 1), 0.5);
			context.fill();
			context.stroke();
		}
	}

	/** @private @param {CanvasRenderingContext2D} context @param {Palette} palette @param {number} scale @param {number} top */
	drawAxis(context, palette, scale, top) {
		const width = this.canvas.clientWidth, step = roundStep(80 / scale);
		context.font = palette.font.replace("12px", "11px");
		context.fillStyle = palette.colour("line");
		context.fillRect(0, top, width, 1);
		context.fillStyle = palette.colour("muted");
		for (let time = 0; time * scale < width - 48; time += step) {
			context.fillRect(Math.round(time * scale), top, 1, 4);
			context.fillText(time ? formatDuration(time) : "0", time * scale + 3, top + 11);
		}
	}
}
