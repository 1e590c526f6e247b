// Saves the graph as a PNG file, with a caption that says what it shows.
"use strict";

const PICTURE_SCALE = 2, PICTURE_MARGIN = 12, CAPTION_LINE = 18;
/** A taller canvas is empty in some browsers. */
const MAX_PICTURE_ROWS = 350;

/** @param {Page} page */
function captionOf({view, profile, zoom, threads}) {
	/** @param {string} selector */
	const texts = selector => [...document.querySelectorAll(selector)].map(found => found.textContent || "");
	const choices = [...texts(".toolbar .segments:not([hidden]) [aria-pressed=true]"), threads.summary,
		view.span && `--time ${timeOption(view.span)}`, view.search && `Search: ${view.search}`,
		view.picked >= 0 && `Marked: ${profile.labels[view.picked].name}`];
	return [document.title, ...texts("#recordings > div > p, #recordings .flawed summary, #recordings div.flawed, #overall"),
		profile.isDiff && `Orange: ${texts("#scale-high")}. Blue: ${texts("#scale-low")}. Grey: within noise.`,
		choices.filter(Boolean).join(" · "),
		`${texts("#crumbs button").join(" › ")}: ${describeSum(zoom.shape.slice, zoom.total).join(" · ")}`]
		.filter(Boolean).map(String);
}

/** @param {Page} page */
function savePicture(page) {
	const {graph} = page, rows = Math.min(graph.rows.length, MAX_PICTURE_ROWS), caption = captionOf(page);
	if (rows < graph.rows.length)
		caption.push(`Only the first ${rows} of ${graph.rows.length} rows are shown.`);
	const canvas = element("canvas", ""), palette = new Palette(), width = graph.scroller.clientWidth;
	const top = caption.length * CAPTION_LINE + PICTURE_MARGIN;
	canvas.width = PICTURE_SCALE * (width + 2 * PICTURE_MARGIN);
	canvas.height = PICTURE_SCALE * (top + rows * ROW_HEIGHT + 2 * PICTURE_MARGIN);
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	context.fillStyle = palette.colour("card");
	context.fillRect(0, 0, canvas.width, canvas.height);
	context.scale(PICTURE_SCALE, PICTURE_SCALE);
	context.translate(PICTURE_MARGIN, PICTURE_MARGIN);
	context.textBaseline = "middle";
	caption.forEach((line, index) => {
		context.font = index ? palette.font : `bold ${palette.font}`;
		context.fillStyle = palette.colour(index ? "muted" : "text");
		context.fillText(shorten(context, line, width), 0, (index + 0.5) * CAPTION_LINE);
	});
	context.translate(0, top);
	graph.paint(context, 0, rows);
	const link = element("a", "");
	link.href = canvas.toDataURL("image/png");
	link.download = "flame.png";
	link.click();
}
