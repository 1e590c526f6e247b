// The thread picker.
"use strict";

const MAX_LISTED_THREADS = 500;

class ThreadPicker {
	/** @param {Profile} profile @param {(threads: Set<number> | null) => void} onChange */
	constructor(profile, onChange) {
		this.threads = profile.threads;
		this.onChange = onChange;
		this.weights = new Float64Array(this.threads.length);
		this.whole = 0;
		this.order = [...this.threads.keys()];
		this.chosen = new Set(this.order);
		/**
		 * By thread.
		 * @type {Map<number, HTMLInputElement>}
		 */
		this.checkboxes = new Map();
		this.menu = /** @type {HTMLDetailsElement} */ (byId("threads"));

		byId("threads-find").oninput = () => this.list();
		byId("threads-all").onclick = () => this.choose(this.found());
		byId("threads-none").onclick = () => this.choose([]);
		document.addEventListener("pointerdown", event => {
			if (!event.composedPath().includes(this.menu))
				this.menu.open = false;
		});
		this.weigh(profile);
	}

	/** @param {Profile} profile */
	weigh({cells, isDiff}) {
		this.weights.fill(0);
		for (const cell of cells)
			this.weights[cell.thread] += cell.freed === Infinity ? cell.weight : 0;
		// A share of two recordings together would mean nothing.
		this.whole = isDiff ? 0 : this.weights.reduce((a, b) => a + b, 0);
		this.order.sort((a, b) => this.weights[b] - this.weights[a]);
		this.list();
	}

	/** @param {Set<number> | null} threads */
	show(threads) {
		this.chosen = new Set(threads || this.order);
		this.checkboxes.forEach((checkbox, thread) => checkbox.checked = this.chosen.has(thread));
		const all = formatCount(this.threads.length, "threads"), [first] = this.chosen;
		byId("threads-summary").textContent =
			this.chosen.size === 1 ? this.describe(first) : `${threads ? `${threads.size} of` : "All"} ${all}`;
	}

	/** @private @param {number} thread */
	describe(thread) {
		return `${this.threads[thread].name} ${this.threads[thread].ids}`;
	}

	/** @private */
	found() {
		const text = inputById("threads-find").value.toLowerCase();
		return this.order.filter(thread => this.describe(thread).toLowerCase().includes(text));
	}

	/** @private @param {number[]} threads */
	choose(threads) {
		this.onChange(threads.length === this.threads.length ? null : new Set(threads));
	}

	/** @private */
	list() {
		const found = this.found(), unlisted = found.length - MAX_LISTED_THREADS;
		this.checkboxes.clear();
		byId("threads-list").replaceChildren(...found.slice(0, MAX_LISTED_THREADS).map(thread => this.line(thread)),
			unlisted > 0 ? element("p", "hint", `And ${unlisted} more: type a name or an id.`) : "");
	}

	/** @private @param {number} thread */
	line(thread) {
		const checkbox = element("input", ""), {name, ids} = this.threads[thread];
		checkbox.type = "checkbox";
		checkbox.checked = this.chosen.has(thread);
		checkbox.onchange = () =>
			this.choose(this.order.filter(other => other === thread ? checkbox.checked : this.chosen.has(other)));
		this.checkboxes.set(thread, checkbox);
		return element("label", "", checkbox, element("span", "name", name), element("span", "hint", ids),
			actionButton("link", "only", () => this.choose([thread])),
			this.whole ? formatShare(this.weights[thread] / this.whole) : "");
	}
}
