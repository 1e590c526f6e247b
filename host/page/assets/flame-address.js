// The reader's choices, and their form in the page's address. An address is untrusted text.
"use strict";

/**
 * @typedef {object} View
 * @property {Set<number> | null} threads
 * @property {Span | null} span
 * @property {string} weight
 * @property {string} direction "callers" or "callees": which come first.
 * @property {string} widths
 * @property {string} pane
 * @property {string} search
 * @property {number} root The label of the function whose callers or callees are drawn, or -1.
 * @property {number} picked The label that is highlighted, or -1.
 * @property {Record<string, number[]>} zoom By direction, the labels below the root. A sample must be under both.
 * @property {Spot | null} selected
 * @property {string | null} earlier With a selection, the address before it. The history keeps it, and a link does not.
 */

const NO_ZOOM = {callers: [], callees: []};
/** @type {Record<string, string>} */
const ZOOM_KEYS = {callers: "zoom", callees: "zoom-up"};
const CHOICE_KEYS = /** @type {const} */ (["weight", "direction", "widths", "pane"]);
const LABEL_KEYS = /** @type {const} */ (["root", "picked"]);

/**
 * Names stay valid when the page is written again. Only those that several labels have need more.
 * @param {Label[]} labels
 */
function labelKeys(labels) {
	const counts = new Map();
	labels.forEach(({name}) => counts.set(name, (counts.get(name) || 0) + 1));
	return labels.map(({name, module, kind}) => counts.get(name) > 1 ? `${name} (${`${kind} ${module}`.trim()})` : name);
}

class Address {
	/**
	 * @param {Profile} profile @param {Timeline | null} timeline
	 * @param {Record<string, string[]>} choices For each of CHOICE_KEYS, its values. The first is the default.
	 */
	constructor(profile, timeline, choices) {
		this.profile = profile;
		this.timeline = timeline;
		this.choices = choices;
		this.labels = labelKeys(profile.labels);
		this.threads = profile.threads.map(describeThread);
	}

	/** @param {View} view */
	write(view) {
		const params = new URLSearchParams(), {threads, span, selected} = view;
		for (const key of CHOICE_KEYS.filter(name => view[name] !== this.choices[name][0]))
			params.set(key, view[key]);
		if (threads) {
			const listsChosen = 2 * threads.size <= this.threads.length + 1;
			const names = this.threads.filter((_, thread) => threads.has(thread) === listsChosen);
			(threads.size ? names : [""]).forEach(name => params.append(listsChosen ? "thread" : "without", name));
		}
		if (span) {
			params.set("from", formatSeconds(span.from));
			params.set("to", formatSeconds(span.to));
		}
		if (selected)
			params.set("selected", `${selected.item.kind} ${selected.item.lane.title}`);
		for (const key of LABEL_KEYS.filter(name => view[name] >= 0))
			params.set(key, this.labels[view[key]]);
		for (const [direction, key] of Object.entries(ZOOM_KEYS))
			view.zoom[direction].forEach(label => params.append(key, this.labels[label]));
		if (view.search)
			params.set("search", view.search);
		return params.toString();
	}

	/**
	 * What this page does not have is left out, and is added to `unknown`.
	 * @param {string} text @param {string[]} unknown @returns {View}
	 */
	read(text, unknown = []) {
		const params = new URLSearchParams(text);
		/** @param {string} key @param {string[]} names */
		const indexes = (key, names) => params.getAll(key).filter(Boolean).map(name => {
			if (!names.includes(name))
				unknown.push(`${key}=${name}`);
			return names.indexOf(name);
		});
		const [weight, direction, widths, pane] =
			CHOICE_KEYS.map(key => this.choices[key][indexes(key, this.choices[key])[0]] || this.choices[key][0]);
		const [root, picked] = LABEL_KEYS.map(key => indexes(key, this.labels)[0] ?? -1);
		const listsChosen = params.has("thread"), listed = new Set(indexes(listsChosen ? "thread" : "without", this.threads));
		const chosen = [...this.threads.keys()].filter(thread => listed.has(thread) === listsChosen);
		const span = this.readSpan(params, unknown), wanted = params.get("selected");
		const selected = (span && wanted && this.timeline?.find(span, wanted)) || null;
		if (wanted && !selected)
			unknown.push(`selected=${wanted}`);
		return {weight, direction, widths, pane, root, picked, span, selected, earlier: null,
			threads: chosen.length < this.threads.length ? new Set(chosen) : null, search: params.get("search") || "",
			zoom: {callers: indexes(ZOOM_KEYS.callers, this.labels), callees: indexes(ZOOM_KEYS.callees, this.labels)}};
	}

	/** @private @param {URLSearchParams} params @param {string[]} unknown */
	readSpan(params, unknown) {
		const {duration, isDiff} = this.profile, ends = [params.get("from"), params.get("to")];
		if (!ends.some(Boolean))
			return null;
		const [from, to] = ends.map((end, index) => end ? Math.round(Number(end) * NS_PER_SECOND) : index * duration);
		if (!isDiff && from >= 0 && from <= to && Number.isFinite(to))
			return {from, to};
		unknown.push(`from=${ends[0] || ""}`, `to=${ends[1] || ""}`);
		return null;
	}
}
