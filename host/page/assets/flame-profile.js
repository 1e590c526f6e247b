// Decodes the page's data into one profile. With two recordings, the first is "before".
"use strict";

/**
 * @typedef {"user" | "kernel" | "cut" | "thread" | "wait"} Kind
 *
 * @typedef {object} Recording As xanalyze writes it. Times are in ns.
 * @property {string} title
 * @property {string[]} header What was recorded, and then lines on its quality.
 * @property {boolean} flawed
 * @property {string} unit Of weights: "ns", or a plural such as "samples".
 * @property {number} duration
 * @property {number} resolution The length of a tick.
 * @property {[string, string, Kind][]} labels Name, module and kind.
 * @property {[string, number, number][]} threads Name, pid and tid.
 * @property {number[]} nodes Pairs, numbered from 1: how far back the caller is (node 0 is none), and a frame.
 * @property {number[][]} stacks The innermost node, then for each cell its thread, tick, samples and weight.
 * @property {number[][]} stretches The innermost node, then for each stretch of time its thread, start and length.
 * @property {number[]} [estimates] For the heap, two for each cell: the tick of its free or 0, and its variance.
 * @property {Curve[]} [curves]
 * @property {string} weight "cpu", "off-cpu", "wall", or one of the heap's.
 * @property {Recording[]} [others] The same time under other weights. They have no title, header or duration.
 * @property {TimelineData | null} [timeline]
 *
 * @typedef {{name: string, module: string, kind: Kind}} Label
 * @typedef {{name: string, ids: string}} Thread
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

/**
 * How many frames the stack that ends at each node has.
 * @param {number[]} nodes
 */
function nodeDepths(nodes) {
	const depths = new Int32Array(nodes.length / 2 + 1);
	for (let node = 1; node < depths.length; node++)
		depths[node] = depths[node - nodes[2 * node - 2]] + 1;
	return depths;
}

/**
 * The innermost node of each stack: those of samples, then those of stretches.
 * @param {Recording} recording
 */
const innermostNodes = ({stacks, stretches}) => [...stacks, ...stretches].map(([node]) => node);

const FINEST_RESOLUTION = 1000;

class Profile {
	/** @param {Recording[]} recordings */
	constructor(recordings) {
		const last = recordings[recordings.length - 1], parts = [...recordings, ...last.others || []];
		this.isDiff = recordings.length > 1;
		this.unit = last.unit;
		this.curves = last.curves || [];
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
		this.firstAfter = this.isDiff ? innermostNodes(recordings[0]).length : 0;
		/** Stack N is frames[starts[N]] up to frames[starts[N + 1]], outermost first. */
		this.starts = this.measureStacks(parts);
		this.frames = new Int32Array(this.starts[this.starts.length - 1]);
		this.stackCount = this.starts.length - 1;

		const labelIndexes = new Map(), threadIndexes = new Map();
		let first = 0;
		for (const recording of parts) {
			const {weight, unit, resolution} = recording;
			this.cells = this.weights.get(weight)?.cells || [];
			this.weights.set(weight, {cells: this.cells, unit, resolution});
			this.addFrames(recording, first, this.addLabels(recording, labelIndexes));
			this.addCells(recording, first, this.addThreads(recording, threadIndexes));
			first += innermostNodes(recording).length;
		}
		const wall = this.weights.get("wall");
		if (wall && !this.weights.has("off-cpu"))
			this.weights.set("off-cpu", {...wall, cells: wall.cells.filter(cell => this.isWait(cell.stack))});
		this.use(last.weight);
	}

	/** @param {string} weight One of `weights`. */
	use(weight) {
		Object.assign(this, this.weights.get(weight), {weight});
	}

	get isOfHeldMemory() {
		return this.weight === "live" || this.weight === "peak";
	}

	get isBinned() {
		return this.resolution > FINEST_RESOLUTION;
	}

	/** @private @param {number} stack */
	isWait(stack) {
		return this.labels[labelOf(this.frames[this.starts[stack + 1] - 1])].kind === "wait";
	}

	/**
	 * A comparison leaves out each stack's thread, so that a renamed program still lines up.
	 * @private @param {Recording[]} recordings
	 */
	measureStacks(recordings) {
		const starts = [0];
		for (const recording of recordings) {
			const depths = nodeDepths(recording.nodes);
			for (const node of innermostNodes(recording))
				starts.push(starts[starts.length - 1] + depths[node] - Number(this.isDiff));
		}
		return starts;
	}

	/** @private @param {Recording} recording @param {Map<string, number>} indexes */
	addLabels(recording, indexes) {
		return recording.labels.map(([text, module, kind]) => {
			const name = kind === "cut" ? `[cut: ${text}]` : text;
			const key = [kind, name, this.isDiff ? "" : module].join("\n");
			const index = indexByKey(this.labels, indexes, key, {name, module, kind});
			// A function that moved is shown where it is now.
			this.labels[index].module = module;
			return index;
		});
	}

	/** @private @param {Recording} recording @param {Map<string, number>} indexes */
	addThreads(recording, indexes) {
		return recording.threads.map(([name, pid, tid]) => {
			const ids = this.isDiff ? "" : `${pid}/${tid}`;
			return indexByKey(this.threads, indexes, `${name}\n${ids}`, {name, ids});
		});
	}

	/** @private @param {Recording} recording @param {number} first @param {number[]} labels */
	addFrames(recording, first, labels) {
		const {nodes} = recording;
		innermostNodes(recording).forEach((node, index) => {
			for (let at = this.starts[first + index + 1]; at-- > this.starts[first + index];) {
				const frame = nodes[2 * node - 1];
				this.frames[at] = 2 * labels[labelOf(frame)] + (frame & 1);
				node -= nodes[2 * node - 2];
			}
		});
	}

	/** @private @param {Recording} recording @param {number} first @param {number[]} threads */
	addCells({stacks, stretches, resolution, estimates = []}, first, threads) {
		let place = 0;
		stretches.forEach((numbers, index) => {
			for (let at = 1; at < numbers.length; at += 3) {
				const time = numbers[at + 1], length = numbers[at + 2];
				this.cells.push({stack: first + stacks.length + index, thread: threads[numbers[at]], time,
					samples: 1, weight: length, length, freed: Infinity, variance: 0});
				this.duration = Math.max(this.duration, time + length);
			}
		});
		stacks.forEach((numbers, index) => {
			for (let at = 1; at < numbers.length; at += 4) {
				const time = numbers[at + 1] * resolution;
				this.cells.push({stack: first + index, thread: threads[numbers[at]], time,
					samples: numbers[at + 2], weight: numbers[at + 3], length: 0,
					freed: estimates[place++] * resolution || Infinity, variance: estimates[place++] || 0});
				this.duration = Math.max(this.duration, time + resolution);
			}
		});
	}
}
