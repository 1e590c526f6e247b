// Says what is selected on the timeline: what it waited for, who woke it, and what of it the graph lacks.
"use strict";

/**
 * The spans of its thread that a call overlaps.
 * @param {Item} item
 */
function spansDuring(item) {
	const {spans} = item.lane;
	return STATES.includes(item.kind) ? [] : spans.slice(itemAfter(spans, item.from), itemAfter(spans, item.to - 1) + 1)
		.filter(span => overlapOf(span, item) > 0);
}

/**
 * A wait itself, or a call's longest.
 * @param {Item} item @returns {Item | undefined}
 */
function waitOf(item) {
	return item.waking ? item :
		spansDuring(item).filter(span => span.waking).sort((a, b) => overlapOf(b, item) - overlapOf(a, item))[0];
}

/** @param {Item} item */
function describeWaiting(item) {
	const wait = waitOf(item), spans = spansDuring(item);
	const lost = [item, ...spans].reduce((sum, span) => sum + (span.kind === "unknown" ? overlapOf(span, item) : 0), 0);
	return [wait && wait !== item && `Its longest wait: ${wait.title}, ${formatDuration(overlapOf(wait, item))}.`,
		wait && `${wait.waking}.`,
		!wait && spans.some(span => span.kind === "merged") && "Its short waits are not listed.",
		lost && `Records were lost for ${formatDuration(lost)} of it.`];
}

/**
 * Why the graph does not add up to the selection, where it does not.
 * @param {Item} item @param {Page} page @param {string | null} during
 */
function describeShortfall(item, {view, slice, profile}, during) {
	const {weight} = slice.whole, isPartial = profile.isBinned || profile.running?.isBinned;
	const isOfItsThread = view.threads?.size === item.lane.threads.size &&
		[...view.threads].every(id => item.lane.threads.has(id));
	const bins = `Short events are in bins of ${formatDuration(Math.max(profile.resolution, profile.running?.resolution || 0))}.`;
	if (view.weight !== "wall" || !isOfItsThread)
		return [profile.isBinned && `${bins} Only whole bins count.`,
			!profile.weights.has("wall") && "The graph has only its samples. Record with --off-cpu to see its waits."];
	if (Math.abs(weight - lengthOf(item)) < FINEST_RESOLUTION)
		return [];
	return [`The graph has ${formatDuration(weight)} for it.`,
		item.to > (item.lane.spans[item.lane.spans.length - 1]?.to ?? 0) && "It ended after the recording of waits did.",
		during && item.kind !== "chosen" && `It has only the time in the chosen calls of ${during}.`,
		isPartial && `${bins} For the rest, write a page with --time ${timeOption(item)}.`,
		!profile.running && "With --dso, running time in a range is an estimate."];
}

/** @param {Page} page @param {string | null} during */
function showSelection(page, during) {
	const {selected, threads, weight} = page.view;
	byId("selection").hidden = !selected;
	byId("lanes-help").hidden = Boolean(selected);
	if (!selected)
		return;
	const {item} = selected, hasSwitched = page.view.earlier !== null && weight === "wall" && page.unselected.weight !== "wall";
	const facts = [...describeWaiting(item), hasSwitched && "Switched to wall time.", ...describeShortfall(item, page, during)];
	byId("selection-text").replaceChildren(element("b", "", describeItem(item)), ` in ${item.lane.title}. `,
		facts.filter(Boolean).join(" "));
	byId("selection-widen").textContent = threads ? "All threads in this time" : "Only this thread";
}
