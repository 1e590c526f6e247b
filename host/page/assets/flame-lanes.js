// Decodes the timeline's data, and says in words what each span and call is.
"use strict";

/**
 * @typedef {object} TimelineData As xanalyze writes it. Every span and call starts with its start and length in ns.
 * A span goes on with its index in STATES, its place, and whether it is only a part. A blocked one adds its key in
 * WAKINGS, and for a thread that thread's place and its lane or name. A merged one has its state, how many spans it
 * holds and their time running. A call goes on with its function, its arguments, whether it is only a part and whether
 * --during chose it; a merged one, with how many it holds.
 * @property {{name: string, board: string | null, pid: number, tid: number, spans: any[][], calls: any[][]}[]} lanes
 * @property {{board: string | null, cpu: number, threads: number[][], interrupts: number[][]}[]} cpus An item goes on
 * with its index in cpuUsers; a merged one, with how many it holds and their time.
 * @property {[string, string, number, string][]} cpuUsers Each one's kind, name, thread id and priority.
 * @property {boolean} cpusFirst
 * @property {string[]} places
 * @property {string | null} during
 * @property {number} slowerThan
 *
 * @typedef {object} Item A span or a call.
 * @property {Lane} lane
 * @property {number} from
 * @property {number} to
 * @property {string} kind One of STATES, or "call", "chosen" or "interrupt". It names a colour.
 * @property {string} title
 * @property {string} detail
 * @property {boolean} [isPart]
 * @property {boolean} [isSeveral] Of calls.
 * @property {number} [running] Of merged spans, the share of their time.
 * @property {string} [waking]
 * @property {number} [waker] A lane's index.
 * @property {Set<number>} [threads] On a CPU, those of the profile that it is.
 *
 * @typedef {{items: Item[], lane: Lane, top: number, height: number}} Track Items in order, none overlapping.
 * @typedef {{title: string, isCpu: boolean, threads: Set<number>, tracks: Track[], spans: Item[], calls: Item[],
 *     top: number, height: number}} Lane Its calls include those that are nested too deeply for a track.
 */

const STATES = ["running", "runnable", "lock", "sleep", "io", "other", "unknown", "merged"];
/** @type {Record<string, string>} */
const STATE_TITLES = {running: "Running", runnable: "Runnable", lock: "Lock", sleep: "Sleep", io: "I/O",
	other: "Other wait", unknown: "Unknown", merged: "Short spans", interrupt: "Interrupt", call: "Call", chosen: "Chosen call"};
/** @type {Record<string, string>} */
const WAKINGS = {unknown: "Its waker was not recorded", timer: "Woken by a timer", interrupt: "Woken by an interrupt",
	softirq: "Woken by a soft interrupt", never: "Still waiting when the recording ended"};
const SPAN_HEIGHT = 16, CALL_HEIGHT = 13, LANE_PADDING = 3, MAX_CALL_DEPTH = 8;

/** @param {TimelineData} data @param {Lane} lane @param {any[]} fields @returns {Item} */
function decodeSpan({places, lanes}, lane, [from, length, state, ...rest]) {
	const kind = STATES[state], item = {lane, from, to: from + length, kind, title: STATE_TITLES[kind]};
	if (kind === "merged") {
		const running = rest[1] / length;
		return {...item, running, detail: `${formatCount(rest[0], "spans")}, running for ${formatShare(running)}`};
	}
	const [place, isPart, source, wakerPlace, waker] = rest, hasLane = typeof waker === "number";
	const who = hasLane ? `${lanes[waker].name} ${lanes[waker].tid}` : waker;
	return {...item, isPart: Boolean(isPart), waker: hasLane ? waker : undefined,
		detail: kind === "unknown" ? "records were lost" : places[place],
		waking: source === "thread" ? `Woken by ${who}${wakerPlace ? ` in ${places[wakerPlace]}` : ""}` : WAKINGS[source]};
}

/** @param {Lane} lane @param {any[]} fields @returns {Item} */
function decodeCall(lane, [from, length, name, detail, isPart, isChosen]) {
	return {lane, from, to: from + length, kind: isChosen ? "chosen" : "call", isPart: Boolean(isPart),
		isSeveral: typeof name === "number",
		title: typeof name === "number" ? formatCount(name, "short calls") : name, detail: detail || ""};
}

/**
 * A call lies in the row below its caller's. Those nested too deeply are left out.
 * @param {Item[]} calls
 */
function nestCalls(calls) {
	/** @type {Item[][]} */
	const rows = [];
	for (const call of calls.sort((a, b) => a.from - b.from || b.to - a.to)) {
		const row = rows.find(items => items[items.length - 1].to <= call.from);
		if (row)
			row.push(call);
		else if (rows.length < MAX_CALL_DEPTH)
			rows.push([call]);
	}
	return rows;
}

/**
 * @param {TimelineData} data @param {Lane} lane @param {Map<number, Set<number>>} watched By thread id.
 * @param {string} kind @param {number[]} fields @returns {Item}
 */
function decodeCpuItem({cpuUsers}, lane, watched, kind, [from, length, user, busy]) {
	const item = {lane, from, to: from + length, kind};
	if (busy !== undefined)
		return {...item, kind: "merged", title: STATE_TITLES.merged, running: kind === "running" ? busy / length : 0,
			detail: `${formatCount(user, kind === "running" ? "runs" : "interrupts")}, for ${formatShare(busy / length)}`};
	const [userKind, name, tid, priority] = cpuUsers[user];
	if (kind === "running")
		return {...item, title: `${name} ${tid}`, detail: priority, threads: watched.get(tid)};
	return {...item, title: name, detail: userKind === "softirq" ? "Soft interrupt" : "Interrupt"};
}

/** @param {string} title @param {number[]} threads @returns {Lane} */
const newLane = (title, threads) =>
	({title, isCpu: false, threads: new Set(threads), tracks: [], spans: [], calls: [], top: 0, height: 0});

/** @param {Lane} lane @param {Item[]} items @param {number} height */
function addTrack(lane, items, height) {
	if (items.length)
		lane.tracks.push({items, lane, top: 0, height});
}

/** @param {TimelineData} data @param {Profile} profile */
function decodeThreadLanes(data, profile) {
	/** @type {Map<string, number[]>} */
	const byIds = new Map();
	profile.threads.forEach(({ids}, index) => byIds.set(ids, [...byIds.get(ids) || [], index]));
	return data.lanes.map(({name, board, pid, tid, spans, calls}) => {
		const lane = newLane(`${name} ${tid}`, (byIds.get(`${pid}/${tid}`) || [])
			.filter(thread => !board || profile.threads[thread].name.startsWith(`${board}:`)));
		lane.spans = spans.map(fields => decodeSpan(data, lane, fields));
		lane.calls = calls.map(fields => decodeCall(lane, fields));
		addTrack(lane, lane.spans, SPAN_HEIGHT);
		for (const row of nestCalls(lane.calls))
			addTrack(lane, row, CALL_HEIGHT);
		return lane;
	});
}

/** @param {TimelineData} data @param {Lane[]} threadLanes */
function decodeCpuLanes(data, threadLanes) {
	return data.cpus.map(({board, cpu, threads, interrupts}) => {
		const lane = newLane(`${board ? `${board}:` : ""}CPU ${cpu}`, []);
		lane.isCpu = true;
		/** @type {Map<number, Set<number>>} */
		const watched = new Map();
		data.lanes.forEach((thread, index) => thread.board === board && watched.set(thread.tid, threadLanes[index].threads));
		addTrack(lane, threads.map(fields => decodeCpuItem(data, lane, watched, "running", fields)), SPAN_HEIGHT);
		addTrack(lane, interrupts.map(fields => decodeCpuItem(data, lane, watched, "interrupt", fields)), CALL_HEIGHT);
		return lane;
	}).filter(lane => lane.tracks.length);
}

/** @param {Lane[]} lanes */
function stackLanes(lanes) {
	let top = 0;
	for (const lane of lanes) {
		lane.top = top;
		top += LANE_PADDING;
		for (const track of lane.tracks) {
			track.top = top;
			top += track.height + 1;
		}
		top += LANE_PADDING;
		lane.height = top - lane.top;
	}
	return lanes;
}

/**
 * The index of the first that ends after `time`.
 * @param {Item[]} items @param {number} time
 */
function itemAfter(items, time) {
	let low = 0;
	for (let high = items.length; low < high;) {
		const middle = (low + high) >> 1;
		if (items[middle].to > time)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/** @param {Item} item @param {number} time */
const distanceTo = (item, time) => Math.max(item.from - time, time - item.to, 0);

/** @param {Item[]} items @param {number} time */
function nearestItem(items, time) {
	const index = itemAfter(items, time), before = items[index - 1], after = items[index];
	return !after || (before && distanceTo(before, time) < distanceTo(after, time)) ? before : after;
}

/** @param {Item} item */
const describeItem = item => `${item.title}, ${item.isPart ? "at least " : ""}${formatDuration(item.to - item.from)}`;

/** @param {Item} item */
function itemFacts(item) {
	return [element("b", "", describeItem(item)),
		element("p", "hint", `${item.lane.title} · at +${(item.from / NS_PER_SECOND).toFixed(6)} s`),
		element("p", "", item.detail), element("p", "hint", item.waking || "")];
}
