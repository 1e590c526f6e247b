// Holds what the reader chose, and keeps the address and the parts of the page in step with that.
"use strict";

const MAX_CRUMBS = 4;

/** @param {string} direction */
const opposite = direction => direction === "callers" ? "callees" : "callers";

class Page {
	/** @param {Profile} profile @param {TimelineData | null} timeline */
	constructor(profile, timeline) {
		this.profile = profile;
		this.slice = new Slice(profile, {threads: new Set(), span: null});
		this.tooltip = new Tooltip();
		this.graph = new Graph(this);
		this.table = new FunctionTable(this.slice, label => this.pick(label));
		this.threads = new ThreadPicker(profile, threads => this.setFilter({threads}));
		this.activity = new ActivityChart(profile, span => this.setFilter({span}));
		/** @type {Timeline | null} */
		this.timeline = timeline && new Timeline(this, timeline);
		this.calls = new CallList(this.timeline?.calls || [], Boolean(this.timeline?.hasMergedCalls), call => {
			this.select(call);
			this.timeline?.fit();
		});
		/** @type {Record<string, string[]>} */
		const choices = {
			weight: [...new Set([profile.weight, ...profile.isDiff ? [] : profile.weights.keys()])],
			direction: ["callers", "callees"],
			widths: profile.isDiff ? ["both", "before", "after"] : ["after"],
			pane: ["functions", ...this.calls.calls.length ? ["calls"] : [], ...profile.isDiff ? [] : ["source"]],
		};
		this.segments = CHOICE_KEYS.map(key => new Segments(key, choices[key], value => this.change({[key]: value})));
		this.address = new Address(profile, this.timeline, choices);
		this.view = this.address.read("");
		/** Whether the last change was to the search's text. All of one text is one step in the history. */
		this.isTyping = false;

		// These and the slice follow from the view.
		this.zoom = growTree(this.slice, [], -1, false, () => 0);
		/** @type {FunctionRow[]} Those under the zoom. */
		this.functions = [];
		/** @type {Search} */
		this.search = {found: null, hint: ""};
		/** @type {Uint8Array | null} By label, what the graph highlights: the picked function, else what was found. */
		this.marks = null;

		if (profile.weights.get("cpu")?.unit !== "ns")
			this.segments[0].buttons[0].textContent = "Samples";
		byId("wait-legend").hidden = !profile.weights.has("wall");
		byId("process-legend").hidden = !profile.hasProcessLevel;
		profile.comparison?.showTotal();
		this.listen();
	}

	/** @private */
	listen() {
		byId("search").oninput = () => this.change({search: inputById("search").value, picked: -1}, true);
		byId("zoom-reset").onclick = () => this.change({zoom: NO_ZOOM, root: -1});
		byId("show-callers").onclick = () => this.showAround("callees");
		byId("show-callees").onclick = () => this.showAround("callers");
		byId("save").onclick = () => savePicture(this);
		document.onkeydown = event => this.press(event);
		window.onpopstate = () => this.followAddress();
	}

	/** @returns {Filter} */
	get filter() {
		return this.view;
	}

	/** The view without the timeline's selection. */
	get unselected() {
		const {selected, earlier} = this.view;
		if (!selected)
			return this.view;
		return earlier === null ? {...this.view, threads: null, span: null, selected: null} : this.address.read(earlier);
	}

	/** The function that Callers, Callees and Source are about, or -1. */
	get subject() {
		const {picked, root} = this.view;
		return [picked, this.zoom.label, root].find(label => label >= 0 && isFunction(this.profile.labels[label])) ?? -1;
	}

	/** @param {boolean} isFirst */
	followAddress(isFirst = false) {
		/** @type {string[]} */
		const unknown = [];
		const view = this.address.read(location.hash.slice(1), unknown);
		this.isTyping = false;
		this.show({...view, earlier: view.selected ? history.state : null}, isFirst);
		if (unknown.length)
			showNotice(`The address asks for what this page does not have: ${unknown.join(", ")}`);
	}

	/**
	 * Every choice comes through here, and is one step in the browser's history.
	 * @param {Partial<View>} change @param {boolean} isTyping
	 */
	change(change, isTyping = false) {
		const before = this.address.write(this.view), replaces = isTyping && this.isTyping;
		this.show({...this.view, ...change}, false);
		const text = this.address.write(this.view);
		if (text === before)
			return;
		this.isTyping = isTyping;
		history[replaces ? "replaceState" : "pushState"](this.view.earlier, "", `#${text}`);
	}

	/**
	 * Another time ends the selection.
	 * @param {Partial<Filter>} change
	 */
	setFilter(change) {
		this.change("span" in change ? {...change, selected: null, earlier: null} : change);
	}

	/** @param {Branch} branch */
	zoomTo(branch) {
		this.change({zoom: {...this.view.zoom, [this.view.direction]: branch.path}});
	}

	/**
	 * Shows all of a span or a call, under a weight that has it.
	 * @param {Spot} selected
	 */
	select(selected) {
		const {item} = selected, {weight} = this.view;
		const hidesWaits = item.kind !== "running" && item.kind !== "interrupt" && weight === "cpu";
		const needsWall = this.profile.weights.has("wall") && (hidesWaits || (item.kind === "running" && weight === "off-cpu"));
		this.change({selected, threads: threadsOf(item), span: {from: item.from, to: item.to}, zoom: NO_ZOOM, root: -1,
			weight: needsWall ? "wall" : weight, earlier: this.address.write(this.unselected)});
	}

	clearSelection() {
		const {threads, span, weight, direction, zoom, root} = this.unselected;
		this.change({threads, span, weight, direction, zoom, root, selected: null, earlier: null});
	}

	/** @param {Branch | null} branch @param {number} x @param {number} y */
	pointAt(branch, x, y) {
		this.tooltip.show(branch, x, y);
		this.table.mark("hovered", branch ? branch.label : -1);
	}

	/** @param {Branch} branch @param {Palette} palette */
	lookOf(branch, palette) {
		return lookOfBranch(branch, palette, this.marks);
	}

	redraw() {
		this.graph.draw();
		this.activity.draw(this.filter.span);
		this.timeline?.draw();
	}

	/** @private @param {number} label */
	pick(label) {
		this.change({picked: label === this.view.picked ? -1 : label});
		byId("graph-pane").scrollIntoView({block: "nearest"});
	}

	/** @private @param {string} direction */
	showAround(direction) {
		if (this.subject >= 0)
			this.change({root: this.subject, picked: -1, zoom: NO_ZOOM, direction});
	}

	/**
	 * Each step is done again only if what it depends on has changed.
	 * @private @param {View} view @param {boolean} isFirst
	 */
	show(view, isFirst) {
		const old = this.view;
		/** @param {(keyof View)[]} keys */
		const differs = (...keys) => isFirst || keys.some(key => view[key] !== old[key]);
		const hasNewSlice = differs("weight", "threads", "span");
		const hasNewTree = hasNewSlice || differs("direction", "widths", "root", "zoom");
		this.view = view;
		showNotice("");
		CHOICE_KEYS.forEach((key, index) => this.segments[index].set(view[key]));
		if (hasNewSlice) {
			this.profile.use(view.weight);
			this.slice = new Slice(this.profile, view);
			this.threads.show(view.threads, differs("weight", "span") ? this.slice.threadWeights : null);
			this.activity.show(view);
		}
		this.activity.fields.show(view.span);
		if (differs("search"))
			this.search = searchLabels(this.profile.labels, view.search);
		const {found} = this.search;
		this.marks = view.picked < 0 ? found : Uint8Array.from(this.profile.labels, (_, label) => Number(label === view.picked));
		if (hasNewTree)
			this.showTree();
		if (hasNewTree || differs("search"))
			this.table.show(this.slice, found ? this.functions.filter(row => found[row.label]) : this.functions);
		this.table.setPicked(view.picked);
		this.timeline?.show(differs("selected"));
		this.showPane();
		this.showMatches();
		this.graph.arrange();
		if (this.marks && differs("search", "picked") && !this.graph.revealMarked(this.marks))
			this.explainUnseenMatches();
	}

	/**
	 * The zoom of the other direction still chooses the samples. Each keeps as much as still has any.
	 * @private
	 */
	showTree() {
		const {slice, view} = this, {comparison} = this.profile, other = opposite(view.direction);
		/** @param {Sum} sum */
		const widthOf = sum => {
			const [before, after] = comparison ? comparison.amountsOf(sum) : [0, sum.weight];
			return (view.widths === "after" ? 0 : before) + (view.widths === "before" ? 0 : after);
		};
		/** @param {number[]} stacks @param {string} direction */
		const zoomIn = (stacks, direction) =>
			growTree(slice, stacks, view.root, direction === "callees", widthOf).follow(view.zoom[direction]);
		const outer = view.zoom[other].length ? zoomIn(slice.stacks, other) : null;
		this.zoom = zoomIn(outer ? outer.stacks : slice.stacks, view.direction);
		this.view = {...view, zoom: {[other]: outer ? outer.path : [], [view.direction]: this.zoom.path}};
		this.functions = slice.functions(this.zoom.stacks);
		this.showCrumbs(outer?.parent ? outer : null);
		this.graph.show(this.zoom);
	}

	/** @private @param {Branch | null} outer The zoom of the other direction. */
	showCrumbs(outer) {
		const [root, ...path] = this.zoom.lineage, isInverted = root.shape.inverted;
		/** @param {Branch} branch */
		const crumb = (branch, name = nameOf(branch)) => actionButton("", name, () => this.zoomTo(branch));
		const crumbs = [actionButton("", "All", () => this.change({zoom: NO_ZOOM, root: -1}))];
		if (root.label >= 0)
			crumbs.push(actionButton("", `${isInverted ? "Callers" : "Callees"} of ${nameOf(root)}`,
				() => this.change({zoom: NO_ZOOM})));
		if (outer)
			crumbs.push(crumb(root, `Only through ${nameOf(outer)}`));
		byId("crumbs").replaceChildren(...crumbs.flatMap((button, index) => [index ? "›" : "", button]),
			path.length > MAX_CRUMBS ? "› … " : "", ...path.slice(-MAX_CRUMBS).flatMap(branch => ["›", crumb(branch)]));
		byId("zoomed").textContent = describeSum(this.slice, this.zoom.total).join(" · ");
		byId("zoom-reset").hidden = !this.isZoomed && root.label < 0;
	}

	/** @private */
	get isZoomed() {
		return Object.values(this.view.zoom).some(path => path.length);
	}

	/** @private */
	showPane() {
		const {view, subject} = this;
		for (const pane of ["functions", "calls", "source"])
			byId(`${pane}-pane`).hidden = pane !== view.pane;
		byId("subject").classList.toggle("none", subject < 0);
		byId("subject-name").textContent = this.profile.labels[subject]?.name || "Click a function to see its callers.";
		if (view.pane === "calls")
			this.calls.show(this.unselected, view.selected);
		if (view.pane === "source")
			showSource(this.slice, this.zoom.stacks, subject);
	}

	/** @private */
	showMatches() {
		if (inputById("search").value !== this.view.search)
			inputById("search").value = this.view.search;
		byId("search-hint").textContent = this.search.hint;
		byId("matched").replaceChildren();
		if (!this.marks)
			return;
		const [share, amount] = describeSum(this.slice, this.slice.matched(this.zoom.stacks, this.marks));
		const title = this.isZoomed || this.view.root >= 0 ? "Matched under the zoom " : "Matched ";
		byId("matched").append(title, element("b", "", share), ` · ${amount}`);
	}

	/** @private */
	explainUnseenMatches() {
		const {marks} = this;
		if (marks && this.functions.some(row => marks[row.label]))
			showNotice("No match is drawn: its frames are too narrow, or not in this view. Click its row, then Callers.");
	}

	/**
	 * Undoes one thing: the open menu, else the search, else the zoom, else the timeline's selection.
	 * @private
	 */
	escape() {
		if (this.threads.menu.open)
			this.threads.menu.open = false;
		else if (this.view.search || this.marks)
			this.change({search: "", picked: -1});
		else if (this.isZoomed || this.view.root >= 0)
			this.change({zoom: NO_ZOOM, root: this.isZoomed ? this.view.root : -1});
		else if (this.view.selected)
			this.clearSelection();
		this.graph.canvas.focus({preventScroll: true});
	}

	/** @private */
	goToSlowestCall() {
		this.change({pane: "calls"});
		byId("calls-rows").querySelector("tr")?.focus();
	}

	/** @private @param {KeyboardEvent} event */
	press(event) {
		const {key, target} = event, isTyping = target instanceof HTMLInputElement;
		const isOnGraph = target === document.body || target === this.graph.canvas;
		if (event.ctrlKey || event.metaKey || event.altKey)
			return;
		if (key === "Escape")
			this.escape();
		else if (key === "/" && !isTyping)
			inputById("search").select();
		else if (key === "i" && !isTyping)
			this.change({direction: opposite(this.view.direction)});
		else if (key === "c" && !isTyping)
			this.showAround("callees");
		else if (key === "s" && !isTyping && this.calls.calls.length)
			this.goToSlowestCall();
		else if (!isOnGraph || !this.graph.press(key))
			return;
		event.preventDefault();
	}
}

/** Returns null when there are no samples. */
function openPage() {
	/** @type {Recording[]} */
	const recordings = JSON.parse(byId("data").textContent || "");
	const profile = new Profile(recordings);
	document.body.classList.toggle("diff", profile.isDiff);
	showHeader(recordings);
	watchTheme(() => page && page.redraw());
	const {timeline = null} = recordings[0], isEmpty = !profile.stackCount && !timeline;
	document.body.classList.toggle("timed", Boolean(timeline));
	byId(isEmpty ? "empty" : "main").hidden = false;
	setUpFolding(Boolean(timeline));
	return isEmpty ? null : new Page(profile, timeline);
}

/** @type {Page | null} */
const page = openPage();
page?.followAddress(true);
