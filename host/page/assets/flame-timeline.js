// The timeline: moving about it by pointer and keyboard, and choosing a span or a call.
"use strict";

const MIN_VIEW = 1000;
const POINTER_REACH = 3;

/** @typedef {{item: Item, track: Track}} Spot */

/**
 * On a CPU, what is no watched thread stands for all of them.
 * @param {Item} item
 */
const threadsOf = item => item.threads || (item.lane.isCpu ? null : item.lane.threads);

class Timeline {
	/** @param {Page} owner @param {TimelineData} data */
	constructor(owner, data) {
		this.owner = owner;
		this.threadLanes = decodeThreadLanes(data, owner.profile);
		const cpuLanes = decodeCpuLanes(data, this.threadLanes);
		this.lanes = stackLanes(data.cpusFirst ? [...cpuLanes, ...this.threadLanes] : [...this.threadLanes, ...cpuLanes]);
		this.tracks = this.lanes.flatMap(lane => lane.tracks);
		/** @type {Span} */
		this.whole = this.tracks.reduce(({from, to}, {items}) =>
			({from: Math.min(from, items[0].from), to: Math.max(to, items[items.length - 1].to)}), {from: Infinity, to: 0});
		this.view = this.whole;
		/** @type {Spot | null} Under the pointer, or where the arrow keys are. */
		this.cursor = null;
		this.during = data.during;
		const calls = this.threadLanes.flatMap(lane => {
			const tracks = new Map(lane.tracks.flatMap(track => track.items.map(item => [item, track])));
			return lane.calls.map(item => ({item, track: tracks.get(item) || lane.tracks[lane.tracks.length - 1]}));
		});
		this.calls = calls.filter(({item}) => !item.isSeveral);
		this.hasMergedCalls = this.calls.length < calls.length;
		this.canvas = /** @type {HTMLCanvasElement} */ (byId("lanes"));
		this.scroller = byId("lanes-scroll");

		const last = this.lanes[this.lanes.length - 1];
		byId("timeline").hidden = false;
		byId("lanes-extent").style.height = `${last.top + last.height}px`;
		this.showLegend(data);
		this.listen();
	}

	/** @private @param {TimelineData} data */
	showLegend({during, slowerThan}) {
		const kinds = new Set(this.tracks.flatMap(({items}) => items.map(item => item.kind)));
		byId("states").append(...Object.keys(STATE_TITLES).filter(kind => kinds.has(kind)).map(kind =>
			element("span", "", element("i", `state ${kind}`), STATE_TITLES[kind])));
		byId("during").textContent = during ? `The graph has only the time during calls of ${during}` +
			`${slowerThan ? ` over ${formatDuration(slowerThan)}` : ""}.` : "";
	}

	/** @private */
	listen() {
		const {canvas} = this;
		canvas.onpointerdown = event => this.drag(event);
		canvas.onpointermove = event => this.moveCursor(this.spotAt(event), event.clientX);
		canvas.onpointerleave = canvas.onblur = () => this.moveCursor(null, 0);
		canvas.ondblclick = () => this.fit();
		canvas.addEventListener("wheel", event => this.wheel(event), {passive: false});
		canvas.onkeydown = event => {
			if (!event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key, event.shiftKey)) {
				event.preventDefault();
				event.stopPropagation();
			}
		};
		byId("lanes-in").onclick = () => this.press("+", false);
		byId("lanes-out").onclick = () => this.press("-", false);
		byId("lanes-whole").onclick = () => this.press("0", false);
		byId("selection-fit").onclick = () => this.fit();
		byId("selection-clear").onclick = () => this.owner.clearSelection();
		byId("selection-widen").onclick = () => this.owner.setFilter(
			{threads: this.owner.filter.threads || !this.selected ? null : threadsOf(this.selected.item)});
		this.scroller.onscroll = () => this.draw();
		new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.scroller);
	}

	/** @returns {Spot | null} */
	get selected() {
		return this.owner.view.selected;
	}

	/**
	 * What an address has selected.
	 * @param {Span} span @param {string} name Its kind and its lane's title.
	 */
	find({from, to}, name) {
		const spots = this.tracks.map(track => ({item: nearestItem(track.items, from), track}));
		return [...spots, ...this.calls].find(({item}) =>
			item.from === from && item.to === to && `${item.kind} ${item.lane.title}` === name);
	}

	/** @param {boolean} isNewSelection */
	show(isNewSelection) {
		showSelection(this.owner, this.during);
		if (isNewSelection && this.selected)
			this.reveal(this.selected);
		this.draw();
	}

	draw() {
		const {scrollTop, clientHeight} = this.scroller, {threads, span} = this.owner.filter;
		const axis = /** @type {HTMLCanvasElement} */ (byId("lanes-axis"));
		this.canvas.style.height = `${clientHeight}px`;
		axis.style.width = `${this.canvas.clientWidth}px`;
		if (this.canvas.clientWidth <= NAME_WIDTH)
			return;
		new LanePainter(axis, this.view).axis();
		const painter = new LanePainter(this.canvas, this.view);
		painter.context.translate(0, -scrollTop);
		for (const lane of this.lanes)
			if (lane.top + lane.height > scrollTop && lane.top < scrollTop + clientHeight)
				painter.lane(lane, !threads || lane.isCpu || [...lane.threads].some(thread => threads.has(thread)));
		if (span)
			painter.band(span, scrollTop, clientHeight);
		const wait = this.selected && waitOf(this.selected.item);
		for (const spot of [this.selected, wait && {item: wait, track: wait.lane.tracks[0]}, this.cursor])
			if (spot)
				painter.mark(spot.item, spot.track, this.threadLanes[spot.item.waker ?? -1]);
	}

	/** @private @param {Spot} spot */
	reveal({item, track: {lane}}) {
		const {from, to} = this.view, {scroller} = this;
		if (item.to <= from || item.from >= to)
			this.look(item.from - (to - from) / 2, to - from);
		scroller.scrollTop = Math.min(lane.top, Math.max(scroller.scrollTop, lane.top + lane.height - scroller.clientHeight));
	}

	/** @private */
	get nsPerPixel() {
		return (this.view.to - this.view.from) / (this.canvas.clientWidth - NAME_WIDTH);
	}

	/** @private @param {number} x */
	timeAt(x) {
		return this.view.from + Math.max(0, x - NAME_WIDTH) * this.nsPerPixel;
	}

	/** @private @param {number} start @param {number} wanted The length. */
	look(start, wanted) {
		const {whole} = this, length = Math.min(whole.to - whole.from, Math.max(MIN_VIEW, wanted));
		const from = Math.max(whole.from, Math.min(start, whole.to - length));
		this.view = {from, to: from + length};
		this.draw();
	}

	/** @private @param {number} factor @param {number} time It stays where it is. */
	zoom(factor, time) {
		const {from, to} = this.view, limited = Math.max(factor, MIN_VIEW / (to - from));
		this.look(time - (time - from) * limited, (to - from) * limited);
	}

	fit() {
		const {from, to} = this.owner.filter.span || this.whole;
		this.look(from - (to - from) / 4, 1.5 * (to - from));
	}

	/** @private @param {WheelEvent} event */
	wheel(event) {
		const {from, to} = this.view, sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
		if (event.ctrlKey || event.metaKey)
			this.zoom(2 ** Math.max(-1, Math.min(1, event.deltaY / 120)), this.timeAt(event.offsetX));
		else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY))
			this.look(from + sideways * this.nsPerPixel, to - from);
		else
			return;
		event.preventDefault();
	}

	/**
	 * A drag pans, and a click selects.
	 * @private @param {PointerEvent} start
	 */
	drag(start) {
		const {canvas} = this, {from, to} = this.view, hover = canvas.onpointermove;
		let hasMoved = false;
		if (start.button || canvas.onpointerup)
			return;
		canvas.setPointerCapture(start.pointerId);
		canvas.onpointermove = event => {
			hasMoved = hasMoved || Math.abs(event.clientX - start.clientX) >= MIN_DRAG;
			if (!hasMoved)
				return;
			this.moveCursor(null, 0);
			this.look(from - (event.clientX - start.clientX) * this.nsPerPixel, to - from);
		};
		canvas.onpointerup = canvas.onpointercancel = event => {
			const spot = hasMoved || event.type === "pointercancel" ? null : this.spotAt(event);
			canvas.onpointermove = hover;
			canvas.onpointerup = canvas.onpointercancel = null;
			if (spot)
				this.owner.select(spot);
		};
	}

	/** @private @param {MouseEvent} event */
	spotAt({offsetX, offsetY}) {
		const y = offsetY + this.scroller.scrollTop, time = this.timeAt(offsetX);
		const track = this.tracks.find(({top, height}) => y >= top && y <= top + height);
		if (!track || offsetX < NAME_WIDTH)
			return null;
		const item = nearestItem(track.items, time);
		return distanceTo(item, time) <= POINTER_REACH * this.nsPerPixel ? {item, track} : null;
	}

	/**
	 * The facts go below the lanes, where they hide no waker.
	 * @private @param {Spot | null} spot @param {number} x
	 */
	moveCursor(spot, x) {
		const isSame = spot?.item === this.cursor?.item;
		this.owner.tooltip.showFacts(spot && itemFacts(spot.item), x,
			byId("timeline").getBoundingClientRect().bottom - 14);
		this.cursor = spot;
		this.canvas.style.cursor = spot ? "pointer" : "";
		if (!isSame)
			this.draw();
	}

	/**
	 * Puts the cursor there, and brings it into view.
	 * @private @param {Track | undefined} track @param {(items: Item[]) => Item | undefined} choose
	 */
	goTo(track, choose) {
		const item = track && choose(track.items);
		if (!track || !item)
			return;
		this.reveal({item, track});
		const {left} = this.canvas.getBoundingClientRect();
		this.moveCursor({item, track}, left + NAME_WIDTH + Math.max(0, item.from - this.view.from) / this.nsPerPixel);
	}

	/** @private @param {string} key */
	step(key) {
		const spot = this.cursor || this.selected, way = key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1;
		if (!spot)
			this.goTo(this.tracks[0], items => nearestItem(items, this.view.from));
		else if (key === "ArrowLeft" || key === "ArrowRight")
			this.goTo(spot.track, items => items[items.indexOf(spot.item) + way]);
		else
			this.goTo(this.tracks[this.tracks.indexOf(spot.track) + way], items => nearestItem(items, this.focus));
	}

	/**
	 * The middle of what shows of the cursor, else of the selection, else of the view.
	 * @private
	 */
	get focus() {
		const {view} = this, {from, to} = (this.cursor || this.selected)?.item || view;
		return from < view.to && to > view.from ?
			(Math.max(from, view.from) + Math.min(to, view.to)) / 2 : (view.from + view.to) / 2;
	}

	/**
	 * Returns whether the key was one of the timeline's.
	 * @private @param {string} key @param {boolean} isShifted
	 */
	press(key, isShifted) {
		const {from, to} = this.view;
		if (isShifted && (key === "ArrowLeft" || key === "ArrowRight"))
			this.look(from + (to - from) * (key === "ArrowLeft" ? -0.25 : 0.25), to - from);
		else if (key.startsWith("Arrow"))
			this.step(key);
		else if (["+", "=", "-", "0"].includes(key))
			this.zoom(key === "0" ? Number.MAX_SAFE_INTEGER : key === "-" ? 2 : 0.5, this.focus);
		else if (key === "Enter" && this.cursor)
			this.owner.select(this.cursor);
		else if (key === "Escape" && this.selected)
			this.owner.clearSelection();
		else
			return false;
		return true;
	}
}
