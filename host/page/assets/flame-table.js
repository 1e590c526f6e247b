// The sortable table of functions.
"use strict";

const ROWS_AT_ONCE = 100;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} help
 * @property {"self" | "total"} part
 * @property {"share" | "shareBefore" | "change"} measure
 */

/** @type {Column[]} */
const SHARE_COLUMNS = [
	{title: "Self", help: "In the function itself", part: "self", measure: "share"},
	{title: "Total", help: "In the function and all that it calls", part: "total", measure: "share"},
];

/** @type {Column[]} */
const CHANGE_COLUMNS = [
	{title: "Δ Self", help: "Change of self share, in points", part: "self", measure: "change"},
	{title: "Δ Total", help: "Change of total share, in points", part: "total", measure: "change"},
	{title: "Total", help: "Total share after the change", part: "total", measure: "share"},
];

/** @param {Slice} slice @param {FunctionRow} row @param {Column} column */
function numberCell(slice, row, {part, measure}) {
	const value = slice[measure](row[part]);
	const text = measure === "change" ? formatChange(value) : formatShare(value);
	const trend = text === "0.0" ? "hint" : value > 0 ? "grew" : "shrank";
	const cell = element("td", measure === "change" ? trend : "share", text);
	cell.style.setProperty("--share", `${100 * value}%`);
	cell.title = describeSum(slice, row[part]).join(" · ");
	return cell;
}

class FunctionTable {
	/** @param {Slice} slice @param {(label: number) => void} onPick */
	constructor(slice, onPick) {
		this.slice = slice;
		this.onPick = onPick;
		this.columns = slice.profile.isDiff ? CHANGE_COLUMNS : SHARE_COLUMNS;
		/** An index into the columns; the one past them is the name. */
		this.sortedBy = 0;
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
		const {slice} = this, {labels} = slice.profile, column = this.columns[this.sortedBy];
		/** @param {FunctionRow} row */
		const size = row => column ? Math.abs(slice[column.measure](row[column.part])) : 0;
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
		const line = element("tr", "", ...this.columns.map(column => numberCell(this.slice, row, column)), title);
		line.tabIndex = 0;
		line.onclick = () => this.onPick(row.label);
		line.onkeydown = event => {
			if (event.key === "Enter")
				line.click();
		};
		return line;
	}
}
