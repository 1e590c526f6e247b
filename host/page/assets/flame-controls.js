// Controls that several parts of the page use.
"use strict";

/** Below this, the panels above the graph start folded on a page that has both. */
const MIN_UNFOLDED_HEIGHT = 720;

/** A row of buttons of which one is pressed. */
class Segments {
	/** @param {string} id @param {string[]} values Those that it offers. @param {(value: string) => void} onChange */
	constructor(id, values, onChange) {
		this.buttons = [...byId(id).querySelectorAll("button")];
		byId(id).hidden = values.length < 2;
		for (const button of this.buttons) {
			button.hidden = !values.includes(button.value);
			button.onclick = () => onChange(button.value);
		}
	}

	/** @param {string} value */
	set(value) {
		this.buttons.forEach(button => button.setAttribute("aria-pressed", String(button.value === value)));
	}
}

/** @param {boolean} hasTimeline */
function setUpFolding(hasTimeline) {
	for (const panel of ["time", "timeline"]) {
		/** @param {boolean} isFolded */
		const fold = isFolded => {
			byId(panel).classList.toggle("folded", isFolded);
			byId(`${panel}-title`).setAttribute("aria-expanded", String(!isFolded));
		};
		fold(hasTimeline && innerHeight < MIN_UNFOLDED_HEIGHT);
		byId(`${panel}-title`).onclick = () => fold(!byId(panel).classList.contains("folded"));
	}
}

/**
 * A table's row that acts on a click or Enter. The arrow keys move to its neighbours.
 * @param {() => void} action @param {HTMLElement[]} cells
 */
function actionRow(action, ...cells) {
	const line = element("tr", "", ...cells);
	line.tabIndex = 0;
	line.onclick = action;
	line.onkeydown = event => {
		const next = event.key === "ArrowDown" ? line.nextSibling : event.key === "ArrowUp" && line.previousSibling;
		if (event.key === "Enter")
			action();
		if (next instanceof HTMLElement) {
			next.focus();
			event.preventDefault();
		}
	};
	return line;
}

/**
 * Says why something was not done. It goes with the next choice.
 * @param {string} text
 */
function showNotice(text) {
	byId("notice").textContent = text;
}
