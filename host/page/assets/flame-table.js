// The sortable table of functions.
"use strict";

const ROWS_AT_ONCE = 100;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} help
 * @property {(slice: Slice, row: FunctionRow) => HTMLElement} cell
 * @property {(row: FunctionRow) => number} size To sort by.
 */

/** @param {Slice} slice @param {Sum} sum */
function shareCell(slice, sum) {
	const cell = element("td", "share", formatShare(slice.share(sum)));
	cell.style.setProperty("--share", `${100 * slice.share(sum)}%`);
	cell.title = describeSum(slice, sum).join(" · ");
	return cell;
}

const PARTS = /** @type {const} */ ([
	{part: "self", title: "Self", help: "In the function itself"},
	{part: "total", title: "Total", help: "In the function and all that it calls"},
]);

/** @type {Column[]} */
const SHARE_COLUMNS = PARTS.map(({part, title, help}) =>
	({title, help, cell: (slice, row) => shareCell(slice, row[part]), size: row => row[part].weight}));

/** @param {Comparison} comparison @returns {Column[]} */
function changeColumns(comparison) {
	/** @param {FunctionRow} row */
	const compared = row => /** @type {ComparedFunction} */ (comparison.of(row.label));
	/** @type {Column[]} */
	const changes = PARTS.map(({part, title, help}) => ({
		title,
		help: `${help}. ~ marks a change within noise.`,
		size: row => sizeOfChange(compared(row)[part]),
		cell: (_, row) => {
			const change = compared(row)[part], cell = element("td", verdictClass(change.verdict), formatChange(change));
			cell.title = comparison.describe(change).join(" · ");
			return cell;
		},
	}));
	return [...changes, {title: "Verdict", help: "As in the table that diff prints", size: row => -comparison.ranks[row.label],
		cell: (_, row) => element("td", `verdict ${verdictClass(compared(row).verdict)}`, compared(row).verdict)}];
}

class FunctionTable {
	/** @param {Slice} slice @param {(label: number) => void} onPick */
	constructor(slice, onPick) {
		const {profile} = slice;
		this.slice = slice;
		this.onPick = onPick;
		this.columns = profile.comparison ? changeColumns(profile.comparison) : SHARE_COLUMNS;
		/** An index into the columns; the one past them is the name. */
		this.sortedBy = profile.comparison ? this.columns.length - 1 : 0;
		this.reversed = false;
		this.limit = ROWS_AT_ONCE;
		this.picked = -1;
		/** @type {FunctionRow[]} */
		this.rows = [];
		/**
		 * By label.
		 * @type {Map<number, HTMLElement>}
		 */
		this.lines = new Map();
		this.headings = [...this.columns, {title: "Function", help: "Its name and module"}].map(({title, help}, index) => {
			const heading = element("th", "", actionButton("", title, () => this.sortBy(index)));
			heading.title = help;
			return heading;
		});
		byId("columns").append(...this.headings);
		byId("more").onclick = () => {
			this.limit *= 4;
			this.render();
		};
	}

	/** @param {Slice} slice @param {FunctionRow[]} rows */
	show(slice, rows) {
		this.slice = slice;
		this.rows = rows;
		this.limit = ROWS_AT_ONCE;
		this.render();
	}

	/**
	 * Gives the row of `label`, if there is one, this class, and takes it from the others.
	 * @param {string} className @param {number} label
	 */
	mark(className, label) {
		for (const [other, line] of this.lines)
			line.classList.toggle(className, other === label);
	}

	/** @param {number} label */
	setPicked(label) {
		this.picked = label;
		this.mark("picked", label);
	}

	/** @private @param {number} index */
	sortBy(index) {
		this.reversed = index === this.sortedBy && !this.reversed;
		this.sortedBy = index;
		this.render();
	}

	/**
	 * Numbers start at the largest, and changes at the largest in either direction.
	 * @private
	 */
	sort() {
		const {labels} = this.slice.profile, column = this.columns[this.sortedBy];
		/** @param {FunctionRow} row */
		const size = row => column ? column.size(row) : 0;
		this.rows.sort((a, b) => size(b) - size(a) || compareText(labels[a.label].name, labels[b.label].name));
		if (this.reversed)
			this.rows.reverse();
		this.headings.forEach(heading => heading.removeAttribute("aria-sort"));
		this.headings[this.sortedBy].setAttribute("aria-sort", Boolean(column) === this.reversed ? "ascending" : "descending");
	}

	/** @private */
	render() {
		this.sort();
		this.lines = new Map(this.rows.slice(0, this.limit).map(row => [row.label, this.line(row)]));
		byId("rows").replaceChildren();
		this.lines.forEach(line => byId("rows").append(line));
		this.setPicked(this.picked);
		byId("more").hidden = this.rows.length <= this.limit;
		byId("more").textContent = `Show more of the ${formatCount(this.rows.length, "functions")}`;
	}

	/** @private @param {FunctionRow} row */
	line(row) {
		const {labels, isDiff} = this.slice.profile, {name, module, kind} = labels[row.label];
		const title = element("td", "", isDiff ? "" : element("i", kind), element("span", "name", name),
			element("span", "hint", module));
		title.title = `${name}\n${module}`;
		return actionRow(() => this.onPick(row.label), ...this.columns.map(column => column.cell(this.slice, row)), title);
	}
}
