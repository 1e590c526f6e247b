// Holds what the reader chose, and keeps the parts of the page in step: filter, tree, zoom, then search.
"use strict";

const MAX_CRUMBS = 4;
/** So that two profiles that hardly differ stay pale. */
const MIN_FULL_CHANGE = 0.05;

/** A row of buttons of which one is pressed. */
class Segments {
	/** @param {string} id @param {string} value @param {() => void} onChange */
	constructor(id, value, onChange) {
		this.buttons = [...byId(id).querySelectorAll("button")];
		this.value = value;
		this.set(value);
		for (const button of this.buttons) {
			button.onclick = () => {
				this.set(button.value);
				onChange();
			};
		}
	}

	/** @param {string} value */
	set(value) {
		this.value = value;
		this.buttons.forEach(button => button.setAttribute("aria-pressed", String(button.value === value)));
	}
}

class Page {
	/** @param {Profile} profile @param {TimelineData | null} timeline */
	constructor(profile, timeline) {
		this.profile = profile;
		/** @type {Filter} */
		this.filter = {threads: null, span: null};
		this.slice = new Slice(profile, this.filter);
		/**
		 * The functions under the zoom.
		 * @type {FunctionRow[]}
		 */
		this.functions = [];
		/**
		 * By label, what the search found.
		 * @type {Uint8Array | null}
		 */
		this.found = null;
		/**
		 * What the graph highlights: the picked function, else what was found.
		 * @type {Uint8Array | null}
		 */
		this.marks = null;
		/** The change of share that has the strongest colour. */
		this.fullChange = MIN_FULL_CHANGE;

		this.direction = new Segments("direction", "callers", () => this.zoomTo(this.newTree()));
		this.widths = new Segments("widths", profile.isDiff ? "both" : "after", () => this.setFilter({}));
		this.tooltip = new Tooltip();
		this.graph = new Graph(this);
		this.table = new FunctionTable(this.slice, label => this.pick(label === this.table.picked ? -1 : label));
		this.threads = new ThreadPicker(profile, threads => this.setFilter({threads}));
		this.activity = new ActivityChart(profile, span => this.setFilter({span}));
		this.weight = new Segments("weight", profile.weight, () => {
			this.useWeight(this.weight.value);
			this.setFilter({});
		});
		this.weight.buttons.forEach(button => button.hidden = !profile.weights.has(button.value));
		byId("weight").hidden = profile.isDiff || profile.weights.size < 2;
		if (profile.weights.get("cpu")?.unit !== "ns")
			this.weight.buttons[0].textContent = "Samples";
		byId("wait-legend").hidden = !profile.weights.has("wall");
		/** @type {Timeline | null} */
		this.timeline = timeline && new Timeline(this, timeline);
		this.zoom = this.newTree();

		byId("search").oninput = () => this.search();
		byId("zoom-reset").onclick = () => this.zoomTo(this.zoom.lineage[0]);
		document.onkeydown = event => this.press(event);
		this.setFilter({});
	}

	/**
	 * Changes part of the filter, and keeps as much of the zoom as still has samples.
	 * @param {Partial<Filter>} change
	 */
	setFilter(change) {
		this.filter = {...this.filter, ...change};
		this.slice = new Slice(this.profile, this.filter);
		this.threads.show(this.filter.threads);
		this.activity.show(this.filter);
		this.timeline?.show();
		this.zoomTo(this.newTree().follow(this.zoom));
	}

	/**
	 * It shows at the next setFilter.
	 * @param {string} weight
	 */
	useWeight(weight) {
		this.profile.use(weight);
		this.weight.set(weight);
		this.threads.weigh(this.profile);
	}

	/** @param {Branch} branch */
	zoomTo(branch) {
		this.zoom = branch;
		this.functions = this.slice.functions(branch.stacks);
		if (this.profile.isDiff)
			this.chooseScale();
		this.showZoom();
		this.showTable();
		this.showMatches();
		this.graph.show(branch);
	}

	/** @param {Branch | null} branch @param {number} x @param {number} y */
	pointAt(branch, x, y) {
		this.tooltip.show(branch, x, y);
		this.table.mark("hovered", branch ? branch.label : -1);
	}

	/** @param {Branch} branch @param {Palette} palette @returns {Look} */
	lookOf(branch, palette) {
		const {isDiff, labels} = this.profile, label = labels[branch.label];
		if (!label)
			return {text: nameOf(branch), fill: palette.colour(isDiff ? "same" : "thread"), ink: palette.colour("text")};
		const look = {
			text: isDiff && label.kind === "kernel" ? `${label.name} [k]` : label.name,
			fill: isDiff ? palette.ofChange(this.slice.change(branch.total) / this.fullChange) : palette.ofKind(label),
			ink: palette.colour("ink"),
			italic: branch.isInlined,
			hatched: label.kind === "cut",
			gone: isDiff && !branch.total.samples,
		};
		if (this.marks && !this.marks[branch.label])
			return {...look, fill: blend(look.fill, palette.colour("faded"), 0.7), ink: blend(look.ink, look.fill, 0.3)};
		if (this.marks && !isDiff)
			return {...look, fill: palette.colour("match")};
		if (look.hatched || look.gone)
			return {...look, border: palette.colour(look.hatched ? "cut" : "shrank-text")};
		if (look.italic && !isDiff)
			return {...look, border: look.fill, fill: blend(look.fill, palette.colour("card"), 0.6)};
		return this.marks ? {...look, border: palette.colour("text")} : look;
	}

	redraw() {
		this.graph.draw();
		this.activity.draw(this.filter.span);
		this.timeline?.draw();
	}

	/** @private */
	newTree() {
		const {slice} = this;
		const after = Number(this.widths.value !== "before"), before = Number(this.widths.value !== "after");
		/** @param {Sum} sum */
		const widthOf = sum => after * slice.share(sum) + before * slice.shareBefore(sum);
		return new Branch({slice, inverted: this.direction.value === "callees", widthOf}, null, -1);
	}

	/** @private */
	chooseScale() {
		this.fullChange = this.functions.reduce(
			(most, row) => Math.max(most, Math.abs(this.slice.change(row.total))), MIN_FULL_CHANGE);
		byId("scale-low").textContent = `Shrank ${formatChange(-this.fullChange)}`;
		byId("scale-high").textContent = `${formatChange(this.fullChange)} points grew`;
	}

	/** @private */
	showZoom() {
		const [root, ...path] = this.zoom.lineage;
		/** @param {Branch} branch */
		const crumb = branch => actionButton("", nameOf(branch), () => this.zoomTo(branch));
		byId("crumbs").replaceChildren(crumb(root), path.length > MAX_CRUMBS ? "› … " : "",
			...path.slice(-MAX_CRUMBS).flatMap(branch => ["›", crumb(branch)]));
		byId("zoomed").textContent = describeSum(this.slice, this.zoom.total).join(" · ");
		byId("zoom-reset").hidden = !path.length;
	}

	/** @private */
	showTable() {
		const {found} = this;
		this.table.show(this.slice, found ? this.functions.filter(row => found[row.label]) : this.functions);
	}

	/** @private */
	showMatches() {
		byId("matched").replaceChildren();
		if (!this.marks)
			return;
		const [share, amount] = describeSum(this.slice, this.slice.matched(this.zoom.stacks, this.marks));
		const title = this.zoom.parent ? "Matched under the zoom " : "Matched ";
		byId("matched").append(title, element("b", "", share), ` · ${amount}`);
	}

	/** @private */
	search() {
		const query = inputById("search").value;
		let problem = "";
		try {
			this.found = query ? searchLabels(this.profile.labels, query) : null;
		} catch (error) {
			this.found = null;
			problem = /** @type {SyntaxError} */ (error).message;
		}
		this.showTable();
		this.pick(-1);
		if (problem)
			byId("matched").textContent = problem;
	}

	/**
	 * Highlights one function, or with -1 what the search found.
	 * @private @param {number} label
	 */
	pick(label) {
		this.marks = label < 0 ? this.found : Uint8Array.from(this.profile.labels, (_, other) => Number(other === label));
		this.table.setPicked(label);
		this.showMatches();
		this.graph.draw();
	}

	/**
	 * Undoes one thing: the open menu, else the search, else the zoom, else the timeline's selection.
	 * @private
	 */
	escape() {
		const search = inputById("search");
		if (this.threads.menu.open) {
			this.threads.menu.open = false;
		} else if (search.value || this.marks) {
			search.value = "";
			this.search();
		} else if (!this.zoom.parent && this.timeline?.selected) {
			this.timeline.clear();
		} else {
			this.zoomTo(this.zoom.lineage[0]);
		}
		this.graph.canvas.focus({preventScroll: true});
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
			this.direction.buttons[Number(this.direction.value === "callers")].click();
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
	return isEmpty ? null : new Page(profile, timeline);
}

/** @type {Page | null} */
const page = openPage();
