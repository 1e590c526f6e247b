// The thread picker. Threads are listed under their processes.
"use strict";

const MAX_LISTED_THREADS = 500;

class ThreadPicker {
	/** @param {Profile} profile @param {(threads: Set<number> | null) => void} onChange */
	constructor(profile, onChange) {
		this.threads = profile.threads;
		this.onChange = onChange;
		this.weights = new Float64Array(this.threads.length);
		this.whole = 0;
		this.isDiff = profile.isDiff;
		this.hasProcesses = profile.hasProcessLevel;
		this.summary = "";
		this.order = [...this.threads.keys()];
		this.chosen = new Set(this.order);
		/**
		 * Each with its threads.
		 * @type {Map<HTMLInputElement, number[]>}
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
	}

	/** @param {Set<number> | null} threads @param {Float64Array | null} weights By thread, if they have changed. */
	show(threads, weights) {
		this.chosen = new Set(threads || this.order);
		if (weights) {
			this.weights = weights;
			// A share of two recordings together would mean nothing.
			this.whole = this.isDiff ? 0 : this.weightOf(this.order);
			this.order.sort((a, b) => weights[b] - weights[a]);
			this.list();
		}
		this.tick();
		const all = formatCount(this.threads.length, "threads"), [first] = this.chosen;
		byId("threads-summary").textContent = this.summary =
			this.chosen.size === 1 ? describeThread(this.threads[first]) : `${threads ? `${threads.size} of` : "All"} ${all}`;
	}

	/** @private @param {number[]} threads */
	weightOf(threads) {
		return threads.reduce((sum, thread) => sum + this.weights[thread], 0);
	}

	/** @private */
	tick() {
		this.checkboxes.forEach((threads, checkbox) => {
			checkbox.checked = threads.every(thread => this.chosen.has(thread));
			checkbox.indeterminate = !checkbox.checked && threads.some(thread => this.chosen.has(thread));
		});
	}

	/** @private */
	found() {
		const text = inputById("threads-find").value.toLowerCase();
		return this.order.filter(index => {
			const thread = this.threads[index];
			return `${describeThread(thread)}\n${this.hasProcesses ? thread.process.name : ""}`.toLowerCase().includes(text);
		});
	}

	/** @private @param {number[]} threads */
	choose(threads) {
		this.onChange(threads.length === this.threads.length ? null : new Set(threads));
	}

	/** @private */
	list() {
		const found = this.found(), listed = new Set(found.slice(0, MAX_LISTED_THREADS)), unlisted = found.length - listed.size;
		/** @type {Map<string, number[]>} */
		const processes = new Map();
		for (const thread of this.order) {
			const {id} = this.threads[thread].process;
			(processes.get(id) || processes.set(id, []).get(id))?.push(thread);
		}
		this.checkboxes.clear();
		const lines = [...processes.values()].sort((a, b) => this.weightOf(b) - this.weightOf(a)).flatMap(threads => {
			const {name, id} = this.threads[threads[0]].process, isGroup = this.hasProcesses && threads.length > 1;
			const own = threads.filter(thread => listed.has(thread)).map(thread =>
				this.line(isGroup ? "member" : "", this.threads[thread].name, this.threads[thread].ids, [thread]));
			return isGroup && own.length ? [this.line("process", name, `process ${id}`, threads), ...own] : own;
		});
		byId("threads-list").replaceChildren(...lines,
			unlisted > 0 ? element("p", "hint", `${unlisted} more are not listed. Type a name or an id.`) : "");
		this.tick();
	}

	/** @private @param {string} className @param {string} name @param {string} ids @param {number[]} threads */
	line(className, name, ids, threads) {
		const checkbox = element("input", "");
		checkbox.type = "checkbox";
		checkbox.onchange = () =>
			this.choose(this.order.filter(other => threads.includes(other) ? checkbox.checked : this.chosen.has(other)));
		this.checkboxes.set(checkbox, threads);
		return element("label", className, checkbox, element("span", "name", name), element("span", "hint", ids),
			actionButton("link", "only", () => this.choose(threads)),
			element("span", "share", this.whole ? formatShare(this.weightOf(threads) / this.whole) : ""));
	}
}
