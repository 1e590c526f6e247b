// What the text in the search box matches.
"use strict";

/** @typedef {{found: Uint8Array | null, hint: string}} Search `found` is by label, and null when nothing is asked. */

const SEARCH_FORMS = "Try text, a|b, name*, module:NAME or /regex/i.";

/**
 * In any case. A term with * must match the whole name.
 * @param {string} term @returns {(text: string) => boolean}
 */
function termTest(term) {
	const pieces = term.split(/\*+/).map(piece => piece.replace(/[^\w\s]/g, "\\$&"));
	const pattern = new RegExp(pieces.length > 1 ? `^${pieces.join(".*")}$` : pieces[0], "i");
	return text => pattern.test(text);
}

/**
 * A term names a module only if it names no function, since a library's functions often start with its name.
 * @param {Label[]} labels @param {string} term
 */
function searchTerm(labels, term) {
	const isModule = term.startsWith("module:"), test = termTest(term.replace(/^module:\s*/, ""));
	const hasFunction = !isModule &&
		labels.some(label => isFunction(label) && !label.name.startsWith(`[${label.module}`) && test(label.name));
	/** @param {Label} label */
	const inModule = label => !hasFunction && label.module !== "" && test(label.module);
	return {hits: labels.map(label => inModule(label) || (!isModule && test(label.name))), byModule: labels.some(inModule)};
}

/** @param {Label[]} labels @param {string} typed @returns {Search} */
function searchLabels(labels, typed) {
	const query = typed.trim(), expression = /^\/(.+)\/([gimsu]*)$/.exec(query);
	if (!query)
		return {found: null, hint: ""};
	// Names such as operator| and operator* hold the signs themselves.
	let hits = labels.map(({name}) => /[|*]/.test(query) && name.toLowerCase().includes(query.toLowerCase())), hint = "";
	if (expression) {
		try {
			const pattern = new RegExp(expression[1], expression[2].replace("g", ""));
			hits = labels.map(({name}) => pattern.test(name));
		} catch (error) {
			return {found: null, hint: /** @type {SyntaxError} */ (error).message};
		}
	} else if (!hits.includes(true)) {
		const terms = query.split("|").map(term => term.trim()).filter(Boolean).map(term => searchTerm(labels, term));
		hits = labels.map((_, label) => terms.some(term => term.hits[label]));
		hint = terms.some(term => term.byModule) ? "It matches by module." : "";
	}
	return {found: Uint8Array.from(hits, Number), hint: hits.includes(true) ? hint : `Nothing has that name. ${SEARCH_FORMS}`};
}
