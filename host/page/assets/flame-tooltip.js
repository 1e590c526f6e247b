// The facts about one frame, beside the pointer.
"use strict";

const KIND_NAMES = {
	user: "user code",
	kernel: "kernel code",
	thread: "threads of this name",
	process: "processes of this name",
	wait: "time off the CPU",
	cut: "the stack could not be followed further out",
};

class Tooltip {
	constructor() {
		this.box = byId("tooltip");
		/** @type {Branch | null} */
		this.branch = null;
	}

	/**
	 * A null hides it.
	 * @param {Branch | null} branch @param {number} x @param {number} y
	 */
	show(branch, x, y) {
		this.box.hidden = !branch;
		if (!branch)
			return;
		if (branch !== this.branch)
			this.fill(branch);
		this.branch = branch;
		this.place(x, y);
	}

	/**
	 * For what is not a frame. A null hides it.
	 * @param {Node[] | null} facts @param {number} x @param {number} y
	 */
	showFacts(facts, x, y) {
		this.box.hidden = !facts;
		this.branch = null;
		this.box.replaceChildren(...facts || []);
		this.place(x, y);
	}

	/** @private @param {number} x @param {number} y */
	place(x, y) {
		const {offsetWidth, offsetHeight, style} = this.box;
		style.left = `${Math.max(4, Math.min(x + 14, document.documentElement.clientWidth - offsetWidth - 4))}px`;
		style.top = `${Math.max(4, y + 18 + offsetHeight > innerHeight ? y - offsetHeight - 14 : y + 18)}px`;
	}

	/** @private @param {Branch} branch */
	fill(branch) {
		const {slice} = branch.shape, label = slice.profile.labels[branch.label];
		const inlining = branch.isInlined ? "inlined" : branch.inlinedStacks ? "inlined in some calls" : "";
		const about = label ? [label.module, KIND_NAMES[label.kind], inlining].filter(Boolean).join(" · ") : "";
		const {comparison} = slice.profile, compared = comparison?.of(branch.label);
		let lines = [["Total", ...describeSum(slice, branch.total)], ["Self", ...describeSum(slice, branch.self)]];
		if (comparison && compared)
			lines = [["Verdict", compared.verdict, "for the function, under all callers"],
				...PARTS.map(({part, title}) => [title, formatChange(compared[part]), comparison.describe(compared[part])[0]]),
				["This frame", ...describeSum(slice, branch.total)]];
		const cells = lines.flatMap(([title, share, amount]) =>
			[element("dt", "hint", title), element("dd", "", share), element("dd", "hint", amount)]);
		this.box.replaceChildren(element("b", "", nameOf(branch)), element("p", "hint", about), element("dl", "", ...cells));
	}
}

/** @param {Branch} branch */
function nameOf(branch) {
	return branch.label >= 0 ? branch.shape.slice.profile.labels[branch.label].name : "All";
}
