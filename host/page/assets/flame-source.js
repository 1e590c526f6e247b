// A function's source lines, with their shares.
"use strict";

/**
 * @typedef {object} SourceData As xanalyze writes it, for --source.
 * @property {[number, number][]} places Numbered from 1: an index in `files`, and a line.
 * @property {{path: string, problem: string | null, lines: Record<number, string>}[]} files Only the lines near places.
 * @property {number} context How many lines are kept on each side of a place.
 */

/**
 * @param {Slice} slice @param {{self: Sum, total: Sum} | undefined} sums @param {string} number @param {string} text
 */
function sourceLine(slice, sums, number, text) {
	const shares = [sums?.self, sums?.total].map(sum => sum?.weight ? shareCell(slice, sum) : element("td", ""));
	const line = element("tr", "", ...shares, element("td", "hint", number), element("td", "code", text));
	line.title = text;
	return line;
}

/** @param {string} className @param {string} text */
function sourceNote(className, text) {
	const cell = element("td", `note ${className}`, text);
	cell.colSpan = 4;
	return element("tr", "", cell);
}

/** @param {SourceData} source @param {Slice} slice @param {Map<number, FunctionRow>} sums By place. */
function sourceRows({places, files, context}, slice, sums) {
	/** @type {Map<number, Map<number, FunctionRow>>} */
	const byFile = new Map();
	for (const [place, row] of [...sums].filter(([known]) => known)) {
		const [file, line] = places[place - 1];
		byFile.set(file, (byFile.get(file) || new Map()).set(line, row));
	}
	return [...byFile].flatMap(([file, rows]) => {
		const {path, problem, lines} = files[file];
		const near = [...rows.keys()].flatMap(line => Array.from({length: 2 * context + 1}, (_, at) => line - context + at));
		const numbers = [...new Set(near)].filter(line => rows.has(line) || line in lines).sort((a, b) => a - b);
		return [sourceNote("hint", path), ...problem ? [sourceNote("flawed", problem)] : [], ...numbers.flatMap((line, at) => [
			...at && numbers[at - 1] < line - 1 ? [sourceLine(slice, undefined, "…", "")] : [],
			sourceLine(slice, rows.get(line), String(line), lines[line] || "")])];
	});
}

/** @param {Slice} slice @param {number[]} stacks @param {number} label Or -1. */
function showSource(slice, stacks, label) {
	const {source} = slice.profile, body = byId("source-rows");
	if (!source || label < 0) {
		body.replaceChildren(sourceNote("hint", source ? "Click a function in the graph or in the table to see its lines." :
			"This page holds no source. To include it, write the page with xanalyze flame --source."));
		return;
	}
	const sums = slice.places(stacks, label), rows = sourceRows(source, slice, sums);
	if (sums.has(0))
		rows.push(sourceLine(slice, sums.get(0), "", "[no line]"));
	if (sums.size === Number(sums.has(0)))
		rows.push(sourceNote("hint", sums.size ?
			"No lines are known for it. User code needs -g, and --debug-dir if it is stripped." :
			"It has no samples in this view."));
	body.replaceChildren(...rows);
}
