// The list of the slowest calls.
"use strict";

class CallList {
	/** @param {Spot[]} calls @param {boolean} hasMerged @param {(call: Spot) => void} onSelect */
	constructor(calls, hasMerged, onSelect) {
		this.calls = [...calls].sort((a, b) => lengthOf(b.item) - lengthOf(a.item));
		this.onSelect = onSelect;
		this.limit = ROWS_AT_ONCE;
		/** @type {Spot[]} */
		this.listed = [];
		/** @type {Spot | null} */
		this.selected = null;
		/** @type {Map<Item, HTMLElement>} */
		this.lines = new Map();
		byId("calls-merged").hidden = !hasMerged;
		byId("calls-more").onclick = () => {
			this.limit *= 4;
			this.render();
		};
	}

	/**
	 * Lists those of the filter's threads that overlap its time.
	 * @param {Filter} filter @param {Spot | null} selected
	 */
	show({threads, span}, selected) {
		const listed = this.calls.filter(({item}) => (!span || overlapOf(item, span) > 0) &&
			(!threads || [...item.lane.threads].some(thread => threads.has(thread))));
		// The same rows stay, so that the keyboard keeps its place.
		const isSame = listed.length === this.listed.length && listed.every((call, index) => call === this.listed[index]);
		this.listed = listed;
		this.selected = selected;
		byId("calls-none").hidden = listed.length > 0;
		if (isSame)
			this.markSelected();
		else
			this.render();
	}

	/** @private */
	markSelected() {
		this.lines.forEach((line, item) => line.classList.toggle("picked", item === this.selected?.item));
	}

	/** @private */
	render() {
		this.lines = new Map(this.listed.slice(0, this.limit).map(call => [call.item, this.line(call)]));
		byId("calls-rows").replaceChildren(...this.lines.values());
		byId("calls-more").hidden = this.listed.length <= this.limit;
		byId("calls-more").textContent = `Show more of the ${formatCount(this.listed.length, "calls")}`;
		this.markSelected();
	}

	/** @private @param {Spot} call */
	line(call) {
		const {item} = call, about = `${item.lane.title} ${item.detail}`;
		const line = actionRow(() => this.onSelect(call),
			element("td", "", `${item.isPart ? "≥" : ""}${formatDuration(lengthOf(item))}`),
			element("td", "hint", `+${(item.from / NS_PER_SECOND).toFixed(3)}`),
			element("td", "", element("span", "name", item.title), element("span", "hint", about)));
		line.title = `${describeItem(item)}\n${about}`;
		return line;
	}
}
