// The heading: what was recorded and how well, and the theme.
"use strict";

/**
 * The first line shows, and the others unfold.
 * @param {Recording} recording
 */
function qualityNote({header, flawed}) {
	const isOnStacks = (/** @type {string} */ line) =>
		Number(/^Stacks:|of stacks (stop|are complete)|'xanalyze info'/.test(line));
	const isAdvice = header.length > 1 && /^(Waits were recorded|Not shown)/.test(header[1]);
	const [first = "", ...rest] = header.slice(1).sort((a, b) => isAdvice ? isOnStacks(b) - isOnStacks(a) : 0);
	const className = flawed ? "quality flawed" : "quality";
	if (!rest.length)
		return element("div", className, first);
	return element("details", className, element("summary", "", first), ...rest.map(line => element("p", "", line)));
}

/** @param {Recording[]} recordings */
function showHeader(recordings) {
	document.title = `${recordings.map(({title}) => title).join(" → ")} · xanalyze`;
	byId("recordings").append(...recordings.map((recording, index) => {
		const side = recordings.length > 1 ? element("span", "", ["Before", "After"][index]) : "";
		return element("div", "", element("h1", "", side, recording.title), element("p", "", recording.header[0]),
			recording.filters.length ?
				element("p", "filters", `This page holds only what passed ${recording.filters.join(" ")}`) : "",
			qualityNote(recording));
	}));
}

/**
 * Follows the system's theme, and the button.
 * @param {() => void} redraw
 */
function watchTheme(redraw) {
	const system = matchMedia("(prefers-color-scheme: dark)"), {classList} = document.documentElement;
	classList.toggle("dark", system.matches);
	/** @param {boolean} dark */
	const use = dark => {
		classList.toggle("dark", dark);
		redraw();
	};
	system.onchange = () => use(system.matches);
	byId("theme").onclick = () => use(!classList.contains("dark"));
}
