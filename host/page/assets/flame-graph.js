// The graph: where frames lie, and moving among them by pointer and keyboard.
"use strict";

const MIN_FRAME_WIDTH = 1.5;

/**
 * @typedef {{branch: Branch | null, left: number, width: number}} Box With no branch, a run of narrow frames.
 *
 * @typedef {object} GraphOwner
 * @property {(branch: Branch, palette: Palette) => Look} lookOf
 * @property {(branch: Branch) => void} zoomTo
 * @property {(branch: Branch | null, x: number, y: number) => void} pointAt In the window's coordinates.
 */

/**
 * Rows of boxes: `zoom` and its lineage at full width, then its descendants.
 * @param {Branch} zoom @param {number} width
 */
function layOut(zoom, width) {
	/** @type {Box[][]} */
	const rows = zoom.lineage.map(branch => [{branch, left: 0, width}]);
	const scale = width / zoom.width;
	for (;;) {
		const row = rows[rows.length - 1].flatMap(box => childBoxes(box, scale));
		if (!row.length)
			return rows;
		rows.push(row);
	}
}

/** @param {Box} parent @param {number} scale */
function childBoxes({branch, left}, scale) {
	/** @type {Box[]} */
	const boxes = [];
	let narrow = 0;
	for (const child of branch ? branch.children : []) {
		const width = child.width * scale;
		if (width >= MIN_FRAME_WIDTH) {
			boxes.push({branch: child, left, width});
			left += width;
		} else {
			narrow += width;
		}
	}
	return narrow >= MIN_FRAME_WIDTH ? [...boxes, {branch: null, left, width: narrow}] : boxes;
}

class Graph {
	/** @param {GraphOwner} owner */
	constructor(owner) {
		this.owner = owner;
		this.canvas = /** @type {HTMLCanvasElement} */ (byId("graph"));
		this.scroller = byId("graph-scroll");
		/** @type {Branch | null} */
		this.zoom = null;
		/**
		 * Under the pointer, or where the arrow keys are.
		 * @type {Branch | null}
		 */
		this.cursor = null;
		/** @type {Box[][]} */
		this.rows = [];

		this.canvas.onpointermove = event => this.moveCursor(this.branchAt(event), event.clientX, event.clientY);
		this.canvas.onpointerleave = this.canvas.onblur = () => {
			this.moveCursor(null, 0, 0);
			this.draw();
		};
		this.canvas.onfocus = () => this.draw();
		this.canvas.onclick = event => {
			const branch = this.branchAt(event);
			if (branch)
				owner.zoomTo(branch);
		};
		this.scroller.onscroll = () => this.draw();
		new ResizeObserver(() => requestAnimationFrame(() => this.arrange())).observe(this.scroller);
	}

	/** @param {Branch} zoom */
	show(zoom) {
		this.zoom = zoom;
		this.cursor = null;
		this.owner.pointAt(null, 0, 0);
		this.arrange();
		this.reveal(Math.min(zoom.depth + 4, this.rows.length - 1));
		this.reveal(zoom.depth);
	}

	/** The canvas covers only the rows in view, since stacks may be deeper than a canvas can be tall. */
	arrange() {
		this.rows = this.zoom && this.zoom.width ? layOut(this.zoom, this.scroller.clientWidth + 1) : [];
		const height = this.rows.length * ROW_HEIGHT + 8;
		byId("nothing").hidden = this.rows.length > 0;
		byId("graph-extent").style.height = `${height}px`;
		this.canvas.style.height = `${Math.min(height, this.scroller.clientHeight)}px`;
		this.draw();
	}

	/**
	 * From the top of the first row.
	 * @param {Box} box @param {number} depth
	 */
	areaOf({left, width}, depth) {
		const x = Math.round(left);
		return new DOMRect(x, depth * ROW_HEIGHT, Math.max(1, Math.round(left + width) - x - 1), ROW_HEIGHT - 1);
	}

	draw() {
		const context = freshContext(this.canvas), {scrollTop} = this.scroller;
		const hasKeyboard = this.canvas.matches(":focus-visible"), marked = this.cursor || (hasKeyboard ? this.zoom : null);
		context.translate(0, -scrollTop);
		this.paint(context, Math.max(0, Math.floor(scrollTop / ROW_HEIGHT)), this.canvas.clientHeight / ROW_HEIGHT + 2);
		const box = marked && this.rows[marked.depth]?.find(({branch}) => branch === marked);
		if (!marked || !box)
			return;
		context.globalAlpha = 1;
		context.lineWidth = hasKeyboard ? 2 : 1;
		context.strokeStyle = new Palette().colour("text");
		traceFrame(context, this.areaOf(box, marked.depth), context.lineWidth / 2);
		context.stroke();
	}

	/** @param {CanvasRenderingContext2D} context @param {number} first @param {number} count Of rows. */
	paint(context, first, count) {
		const palette = new Palette();
		const narrow = {text: "narrow frames", fill: palette.colour("faded"), ink: palette.colour("muted")};
		this.rows.slice(first, first + count).forEach((row, index) => {
			context.globalAlpha = this.zoom && first + index < this.zoom.depth ? 0.6 : 1;
			for (const box of row) {
				const area = this.areaOf(box, first + index);
				paintFrame(context, area, box.branch ? this.owner.lookOf(box.branch, palette) : narrow, palette.font);
			}
		});
	}

	/**
	 * Scrolls to the widest marked frame. Returns whether any is drawn.
	 * @param {Uint8Array} marks By label.
	 */
	revealMarked(marks) {
		const [widest] = this.rows.flat().filter(({branch}) => branch && marks[branch.label]).sort((a, b) => b.width - a.width);
		if (!widest?.branch)
			return false;
		this.reveal(Math.min(widest.branch.depth + 2, this.rows.length - 1));
		this.reveal(widest.branch.depth);
		return true;
	}

	/** @private @param {MouseEvent} event */
	branchAt({offsetX, offsetY}) {
		const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)] || [];
		const box = row.find(({left, width}) => offsetX >= left && offsetX < left + width);
		return box ? box.branch : null;
	}

	/** @private @param {Branch | null} branch @param {number} x @param {number} y */
	moveCursor(branch, x, y) {
		this.owner.pointAt(branch, x, y);
		if (branch === this.cursor)
			return;
		this.cursor = branch;
		this.canvas.style.cursor = branch ? "pointer" : "";
		this.draw();
	}

	/** @private @param {number} depth */
	reveal(depth) {
		const {scrollTop, clientHeight} = this.scroller, top = depth * ROW_HEIGHT;
		this.scroller.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
	}

	/**
	 * Returns whether the key was one of the graph's.
	 * @param {string} key
	 */
	press(key) {
		const from = this.cursor || this.zoom;
		if (!from || !this.rows.length)
			return false;
		if (key === "Enter" || key === "Backspace") {
			this.owner.zoomTo(key === "Enter" ? from : (this.zoom && this.zoom.parent) || from.lineage[0]);
			return true;
		}
		if (!key.startsWith("Arrow"))
			return false;
		const depth = from.depth + Number(key === "ArrowDown") - Number(key === "ArrowUp");
		const row = (this.rows[depth] || []).filter(box => box.branch);
		const box = depth === from.depth ?
			row[row.findIndex(({branch}) => branch === from) + (key === "ArrowLeft" ? -1 : 1)] :
			row.find(({branch}) => branch && (branch === from.parent || branch.parent === from));
		if (box) {
			this.canvas.focus();
			this.reveal(depth);
			const origin = this.canvas.getBoundingClientRect(), area = this.areaOf(box, depth);
			this.moveCursor(box.branch, origin.left + area.left,
				origin.top + area.top - this.scroller.scrollTop + ROW_HEIGHT / 2);
		}
		return true;
	}
}
