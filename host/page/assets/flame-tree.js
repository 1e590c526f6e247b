// The call tree of a slice. A branch finds its children when first asked, so unseen ones cost nothing.
"use strict";

/**
 * @typedef {object} TreeShape
 * @property {Slice} slice
 * @property {boolean} inverted
 * @property {(sum: Sum) => number} widthOf
 * @property {(stack: number, depth: number) => number} frameAt A stack's frame so far below the root's children, or -1.
 */

/**
 * A stack's frames beyond a function, or null if it is not there. As in report --callers, its callers are those of its
 * innermost frame, and direct recursion is one level. Its callees are those of its outermost frame.
 * @param {Profile} profile @param {number} stack @param {number} label @param {boolean} inverted
 */
function framesBeyond({frames, starts}, stack, label, inverted) {
	const whole = frames.subarray(starts[stack], starts[stack + 1]);
	if (!whole.some(frame => labelOf(frame) === label))
		return null;
	const path = inverted ? [...whole].reverse() : [...whole], first = path.findIndex(frame => labelOf(frame) === label);
	return path.filter((frame, at) => at > first && labelOf(frame) !== labelOf(path[at - 1]));
}

/**
 * @param {Slice} slice @param {number[]} stacks @param {number} root A function's label, or -1 for whole stacks.
 * @param {boolean} inverted @param {(sum: Sum) => number} widthOf
 */
function growTree(slice, stacks, root, inverted, widthOf) {
	const {frames, starts} = slice.profile;
	const paths = new Map(root < 0 ? [] : stacks.map(stack => [stack, framesBeyond(slice.profile, stack, root, inverted)]));
	/** @param {number} stack @param {number} depth */
	const frameAt = (stack, depth) => {
		if (root >= 0)
			return paths.get(stack)?.[depth] ?? -1;
		if (starts[stack] + depth >= starts[stack + 1])
			return -1;
		return frames[inverted ? starts[stack + 1] - 1 - depth : starts[stack] + depth];
	};
	const tree = new Branch({slice, inverted, widthOf, frameAt}, null, root);
	tree.stacks = root < 0 ? stacks : stacks.filter(stack => paths.get(stack));
	tree.total = slice.sum(tree.stacks);
	return tree;
}

class Branch {
	/**
	 * The root has no parent. Its label is -1 unless the tree is of one function.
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
		this.stacks = [];
		this.total = new Sum();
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

	/** What was spent in this very frame. Among a function's callers, that is the function's own by this path. */
	get self() {
		const {slice, inverted, frameAt} = this.shape, root = this.lineage[0].label;
		if (inverted && root >= 0)
			return slice.sum(this.stacks.filter(stack => slice.profile.innermostLabel(stack) === root));
		return slice.sum(this.stacks.filter(stack => inverted ? this.depth === 1 : frameAt(stack, this.depth) < 0));
	}

	/** The labels below the root. */
	get path() {
		return this.lineage.slice(1).map(branch => branch.label);
	}

	/** From the root to this one. */
	get lineage() {
		const branches = [];
		for (let branch = /** @type {Branch | null} */ (this); branch; branch = branch.parent)
			branches.push(branch);
		return branches.reverse();
	}

	/**
	 * Follows the labels down from this root, as far as they exist.
	 * @param {number[]} path
	 */
	follow(path) {
		/** @type {Branch} */
		let branch = this;
		for (const label of path) {
			const next = branch.children.find(child => child.label === label);
			if (!next || !next.width)
				break;
			branch = next;
		}
		return branch;
	}

	/** @private */
	findChildren() {
		const {slice, frameAt} = this.shape, {labels} = slice.profile;
		/** @type {Map<number, Branch>} */
		const byLabel = new Map();
		for (const stack of this.stacks) {
			const frame = frameAt(stack, this.depth);
			if (frame < 0)
				continue;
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
