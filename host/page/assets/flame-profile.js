// Decodes the page's data into one profile. With two recordings, the first is "before".
"use strict";

/**
 * @typedef {"user" | "kernel" | "cut" | "thread" | "process" | "wait"} Kind
 *
 * @typedef {object} Recording As xanalyze writes it. Times are in ns.
 * @property {string} title
 * @property {string[]} header What was recorded, and then lines on its quality.
 * @property {boolean} flawed
 * @property {string[]} filters The command's options that left something out.
 * @property {Clock | null} clock Null for merged recordings.
 * @property {string} unit Of weights: "ns", or a plural such as "samples".
 * @property {number} duration
 * @property {number} resolution The length of a tick.
 * @property {[string, string, Kind][]} labels Name, module and kind.
 * @property {[string, number, number, string?, string?][]} threads Name, pid, tid, and the names of its process and board.
 * @property {number[]} nodes Pairs, numbered from 1: how far back the caller is (node 0 is none), and a frame.
 * @property {number[]} [places] For each node, its place in `source`, or 0.
 * @property {number[][]} stacks The innermost node, then for each cell its thread, tick, samples and weight.
 * @property {number[][]} stretches The innermost node, then for each stretch of time its thread, start and length.
 * @property {number[]} [estimates] For the heap, two for each cell: the tick of its free or 0, and its variance.
 * @property {Curve[]} [curves]
 * @property {string} weight "cpu", "off-cpu", "wall", or one of the heap's.
 * @property {Recording[]} [others] The same time under other weights. They have no title, header or duration.
 * @property {Recording} [running] When each thread ran, if the wall time has samples for that.
 * @property {TimelineData | null} [timeline]
 * @property {SourceData} [source]
 * @property {ComparisonData} [comparison] On the second of two.
 *
 * @typedef {{name: string, module: string, kind: Kind}} Label
 * @typedef {{name: string, ids: string, process: {name: string, id: string}}} Thread
 * @typedef {{monotonic: number, ofDay: number}} Clock The start, as the two other forms of --time give it.
 * @typedef {{stack: number, thread: number, time: number, samples: number, weight: number, length: number,
 *     freed: number, variance: number}} Cell
 * Only a stretch has a length. `freed` is a time, and is infinite for all but a block that was freed.
 */

/**
 * A frame is twice its label's index, plus one if it is inlined.
 * @param {number} frame
 */
const labelOf = frame => frame >> 1;

/**
 * Returns the index in `items` of the one with this key, after adding `item` if there is none.
 * @template T
 * @param {T[]} items @param {Map<string, number>} indexes @param {string} key @param {T} item
 */
function indexByKey(items, indexes, key, item) {
	let index = indexes.get(key);
	if (index === undefined)
		indexes.set(key, index = items.push(item) - 1);
	return index;
}

/** @param {Label} label */
const isFunction = ({kind}) => kind === "user" || kind === "kernel" || kind === "wait";

/** @param {Thread} thread */
const describeThread = ({name, ids}) => `${name} ${ids}`.trim();

const FINEST_RESOLUTION = 1000;
/** The module of frames that stand for waits, and for time that no sample tells of. */
const STAND_IN_MODULE = "[schedule]";

class Profile {
	/** @param {Recording[]} recordings */
	constructor(recordings) {
		const last = recordings[recordings.length - 1], {running} = last;
		const parts = [...recordings, ...last.others || [], ...running ? [running] : []];
		this.isDiff = recordings.length > 1;
		this.unit = last.unit;
		this.curves = last.curves || [];
		this.clock = last.clock;
		this.source = last.source;
		this.resolution = last.resolution;
		/** Every cell lies before this time. */
		this.duration = Math.max(Math.ceil(last.duration / last.resolution), 1) * last.resolution;
		/** @type {Label[]} */
		this.labels = [];
		/** @type {Thread[]} */
		this.threads = [];
		/** @type {Cell[]} Those of the weight in use. */
		this.cells = [];
		this.weight = last.weight;
		/** @type {Map<string, {cells: Cell[], unit: string, resolution: number}>} */
		this.weights = new Map();
		/** Stacks below this number belong to "before". */
		this.firstAfter = 0;
		/** Stack N is frames[starts[N]] up to frames[starts[N + 1]], outermost first. */
		this.starts = [0];
		/** @private @type {number[]} */
		this.decoded = [];
		/** @type {number[]} With source, the place of each frame. */
		this.places = [];
		/** @private */
		this.labelIndexes = new Map();
		/** @type {{cells: Cell[], resolution: number, isBinned: boolean} | null} */
		this.running = null;

		const threadIndexes = new Map(), threads = parts.map(part => this.addThreads(part, threadIndexes));
		this.hasProcessLevel = new Set(this.threads.map(({process}) => process.id)).size > 1;
		parts.forEach((part, index) => {
			const {weight, unit, resolution} = part;
			if (this.isDiff && part === last)
				this.firstAfter = this.stackCount;
			if (part === running) {
				this.addRunning(part, threads[index]);
				return;
			}
			this.cells = this.weights.get(weight)?.cells || [];
			this.weights.set(weight, {cells: this.cells, unit, resolution});
			this.addCells(part, threads[index]);
		});
		this.frames = Int32Array.from(this.decoded.splice(0));
		this.comparison = last.comparison ? new Comparison(last.comparison, this.labels, last.unit) : null;
		const wall = this.weights.get("wall");
		if (wall && !this.weights.has("off-cpu"))
			this.weights.set("off-cpu",
				{...wall, cells: wall.cells.filter(cell => this.labels[this.innermostLabel(cell.stack)].kind === "wait")});
		this.use(last.weight);
	}

	/** @param {string} weight One of `weights`. */
	use(weight) {
		Object.assign(this, this.weights.get(weight), {weight});
	}

	get stackCount() {
		return this.starts.length - 1;
	}

	get isOfHeldMemory() {
		return this.weight === "live" || this.weight === "peak";
	}

	get isBinned() {
		return this.resolution > FINEST_RESOLUTION;
	}

	/** @param {number} stack */
	innermostLabel(stack) {
		return labelOf(this.frames[this.starts[stack + 1] - 1]);
	}

	/** @private @param {[string, string, Kind]} label */
	addLabel([text, module, kind]) {
		const name = kind === "cut" ? `[cut: ${text}]` : text;
		const key = [kind, name, this.isDiff ? "" : module].join("\n");
		const index = indexByKey(this.labels, this.labelIndexes, key, {name, module, kind});
		// A function that moved is shown where it is now.
		this.labels[index].module = module;
		return index;
	}

	/** @private @param {Recording} recording @param {Map<string, number>} indexes */
	addThreads(recording, indexes) {
		return recording.threads.map(([name, pid, tid, processName, board]) => {
			const ids = this.isDiff ? "" : `${pid}/${tid}`, id = this.isDiff ? "" : `${board ? `${board}:` : ""}${pid}`;
			const process = {name: processName || (pid === tid ? name : `pid ${id}`), id};
			return indexByKey(this.threads, indexes, `${name}\n${ids}`, {name, ids, process});
		});
	}

	/**
	 * A comparison leaves out each stack's thread, so that a renamed program still lines up.
	 * @private @param {Recording} recording @param {number[]} labels @param {number} innermost @param {string} process
	 */
	addStack({nodes, places}, labels, innermost, process) {
		const path = [];
		for (let node = innermost; node; node -= nodes[2 * node - 2])
			path.push(node);
		if (this.isDiff)
			path.pop();
		if (this.hasProcessLevel)
			path.push(0);
		for (const node of path.reverse()) {
			const frame = nodes[2 * node - 1];
			this.decoded.push(node ? 2 * labels[labelOf(frame)] + (frame & 1) : 2 * this.addLabel([process, "", "process"]));
			if (this.source)
				this.places.push(places?.[node - 1] || 0);
		}
		return this.starts.push(this.decoded.length) - 2;
	}

	/** @private @param {Recording} recording @param {number[]} threads */
	addRunning(recording, threads) {
		const {resolution} = recording;
		// There may be samples of a short range, but nothing then says which they are.
		if ((this.weights.get("wall")?.resolution || 0) > FINEST_RESOLUTION)
			for (const label of recording.labels.filter(([, module]) => module === STAND_IN_MODULE))
				label[0] = "[running: samples are in bins]";
		this.cells = [];
		this.running = {cells: this.cells, resolution, isBinned: resolution > FINEST_RESOLUTION};
		this.addCells(recording, threads);
	}

	/** @private @param {Recording} recording @param {number[]} threads */
	addCells(recording, threads) {
		const {stacks, stretches, resolution, estimates = []} = recording;
		const labels = recording.labels.map(label => this.addLabel(label));
		/** @type {Map<string, number>} The stacks of one node, by process. */
		const known = new Map();
		/** @param {number} node @param {number} thread */
		const stackOf = (node, thread) => {
			const process = this.hasProcessLevel ? this.threads[thread].process.name : "";
			const stack = known.get(process) ?? this.addStack(recording, labels, node, process);
			known.set(process, stack);
			return stack;
		};
		for (const numbers of stretches) {
			known.clear();
			for (let at = 1; at < numbers.length; at += 3) {
				const thread = threads[numbers[at]], time = numbers[at + 1], length = numbers[at + 2];
				this.cells.push({stack: stackOf(numbers[0], thread), thread, time,
					samples: 1, weight: length, length, freed: Infinity, variance: 0});
				this.duration = Math.max(this.duration, time + length);
			}
		}
		let estimate = 0;
		for (const numbers of stacks) {
			known.clear();
			for (let at = 1; at < numbers.length; at += 4) {
				const thread = threads[numbers[at]], time = numbers[at + 1] * resolution;
				this.cells.push({stack: stackOf(numbers[0], thread), thread, time,
					samples: numbers[at + 2], weight: numbers[at + 3], length: 0,
					freed: estimates[estimate++] * resolution || Infinity, variance: estimates[estimate++] || 0});
				this.duration = Math.max(this.duration, time + resolution);
			}
		}
	}
}
