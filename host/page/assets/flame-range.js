// The fields for the time range: its two ends, and the same range as --time takes it.
"use strict";

const NS_PER_DAY = 86400 * NS_PER_SECOND;
/** @type {Record<string, number>} */
const TIME_UNITS = {ns: 1, us: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9};

/**
 * --time takes in the microsecond at its end.
 * @param {Span} span
 */
const timeOption = ({from, to}) => `+${formatSeconds(from)}s,+${formatSeconds(Math.max(from, to - FINEST_RESOLUTION))}s`;

/**
 * One end of --time, in ns since the start. NaN if it is no time, or needs a clock that the page lacks.
 * @param {string} text @param {Clock | null} clock
 */
function parseTime(text, clock) {
	const number = /^(\+?)(\d+\.?\d*|\.\d+)(ns|us|ms|s|m|h)?$/.exec(text);
	const time = /^([01]?\d|2[0-3]):([0-5]?\d)(?::([0-5]?\d(?:\.\d*)?))?$/.exec(text);
	if (number)
		return Math.round(Number(number[2]) * TIME_UNITS[number[3] || "s"]) - (number[1] ? 0 : clock?.monotonic ?? NaN);
	if (!time || !clock)
		return NaN;
	const distance = Math.round((Number(time[1]) * 3600 + Number(time[2]) * 60 + Number(time[3] || 0)) * 1e9) - clock.ofDay;
	return distance - Math.round(distance / NS_PER_DAY) * NS_PER_DAY;
}

/**
 * Within the recording, and on multiples of `step`. Null for the whole recording.
 * @param {number} duration @param {number} a @param {number} b @param {number} step
 */
function spanBetween(duration, a, b, step) {
	const [from, to] = [Math.min(a, b), Math.max(a, b)].map(time =>
		time >= duration ? duration : Math.min(duration, Math.max(0, Math.round(time / step) * step)));
	return from === 0 && to === duration ? null : {from, to};
}

class RangeFields {
	/** @param {Profile} profile @param {(span: Span | null) => void} onChange */
	constructor(profile, onChange) {
		this.profile = profile;
		this.onChange = onChange;
		/** @type {Span | null} */
		this.span = null;
		byId("time-reset").onclick = () => onChange(null);
		// An end that passes the other one opens that, so that both can be typed in either order.
		byId("time-from").onchange = () => {
			const [from, to] = this.typed();
			this.choose(from, from < to ? to : Infinity);
		};
		byId("time-to").onchange = () => {
			const [from, to] = this.typed();
			this.choose(from < to ? from : 0, to);
		};
		byId("time-option").onchange = () => this.readOption();
	}

	/** @param {Span | null} span */
	show(span) {
		this.span = span;
		inputById("time-from").value = formatSeconds(span ? span.from : 0);
		inputById("time-to").value = formatSeconds(span ? span.to : Math.ceil(this.profile.duration / 1e6) * 1e6);
		inputById("time-option").value = span ? timeOption(span) : "";
		byId("time-reset").hidden = !span;
	}

	/** @private */
	typed() {
		const [from, to] = ["time-from", "time-to"].map(id => inputById(id).valueAsNumber * NS_PER_SECOND);
		return [from || 0, Number.isNaN(to) ? Infinity : to];
	}

	/** @private @param {number} from @param {number} to */
	choose(from, to) {
		const {duration, isBinned, resolution} = this.profile;
		this.onChange(spanBetween(duration, from, to, isBinned ? resolution : 1));
	}

	/** @private */
	readOption() {
		const {clock, duration} = this.profile, text = inputById("time-option").value.replace(/^\s*--time[ =]*/, "").trim();
		const ends = (text || ",").split(",").map(end => end.trim());
		const from = ends[0] ? parseTime(ends[0], clock) : 0, to = ends[1] ? parseTime(ends[1], clock) : Infinity;
		if (ends.length === 2 && from <= to && to >= 0 && from < duration) {
			this.choose(from, to + FINEST_RESOLUTION);
			return;
		}
		this.show(this.span);
		showNotice(`'${text}' is not a range in this recording. Type FROM,TO, such as +0.5s,+2s. ` + (clock ?
			`A time without + is on the board's clock, where the recording starts at ${formatSeconds(clock.monotonic)}.` :
			"Merged recordings have no common clock, so each time needs a +."));
	}
}
