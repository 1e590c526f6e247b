// The call tree of a slice. A branch finds its children when first asked, so unseen ones cost nothing.
"use strict";

/** @typedef {{slice: Slice, inverted: boolean, widthOf: (sum: Sum) => number}} TreeShape */

class Branch {
	/**
	 * The root has no parent, and -1 for a label.
	 * @param {TreeShape} shape @param {Branch | null} parent @param {number} label
	 */
	constructor(shape, parent, label) {
		this.shape = shape;
		this.parent = parent;
		this.label = label;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		/**
		 * Those that pass through it.
		 * @type {number[]}
		 */
		this.stacks = parent ? [] : shape.slice.stacks;
		this.total = parent ? new Sum() : shape.slice.whole;
		this.inlinedStacks = 0;
		/** @private @type {Branch[] | null} */
		this.found = null;
	}

	get width() {
		return this.shape.widthOf(this.total);
	}

	get isInlined() {
		return this.inlinedStacks > 0 && this.inlinedStacks === this.stacks.length;
	}

	/** Widest first. */
	get children() {
		return this.found || (this.found = this.findChildren());
	}

	/** What was spent in this very frame. */
	get self() {
		const {slice, inverted} = this.shape, {starts} = slice.profile;
		return slice.sum(this.stacks.filter(stack => this.depth === (inverted ? 1 : starts[stack + 1] - starts[stack])));
	}

	/** From the root to this one. */
	get lineage() {
		const branches = [];
		for (let branch = /** @type {Branch | null} */ (this); branch; branch = branch.parent)
			branches.push(branch);
		return branches.reverse();
	}

	/**
	 * Follows the labels of `other`'s lineage down from this root, as far as they exist.
	 * @param {Branch} other
	 */
	follow(other) {
		/** @type {Branch} */
		let branch = this;
		for (const {label} of other.lineage.slice(1)) {
			const next = branch.children.find(child => child.label === label);
			if (!next || !next.width)
				break;
			branch = next;
		}
		return branch;
	}

	/** @private */
	findChildren() {
		const {slice, inverted} = this.shape, {frames, starts, labels} = slice.profile;
		/** @type {Map<number, Branch>} */
		const byLabel = new Map();
		for (const stack of this.stacks) {
			if (starts[stack] + this.depth >= starts[stack + 1])
				continue;
			const frame = frames[inverted ? starts[stack + 1] - 1 - this.depth : starts[stack] + this.depth];
			let child = byLabel.get(labelOf(frame));
			if (!child)
				byLabel.set(labelOf(frame), child = new Branch(this.shape, this, labelOf(frame)));
			child.stacks.push(stack);
			child.inlinedStacks += frame & 1;
			slice.add(child.total, stack);
		}
		return [...byLabel.values()].sort((a, b) =>
			b.width - a.width || compareText(labels[a.label].name, labels[b.label].name));
	}
}
