// Two texts, their Word Mover's Distance, and which word moved where.

import { api, current, download, itemLink, kept } from "./address.js";
import { bar, fixed, h, heading, note, svg, table } from "./dom.js";
import { field, form, select } from "./forms.js";

const MOST_DRAWN = 40, MOST_LISTED = 1000; // moves
const LINE = 30; // pixels for a word

/** The first text's words in their order, the second's near where their mass comes from, and a band for each move. */
function flows(moves, words) {
  const sources = words.filter((word) => moves.some((move) => move.source === word));
  const pull = (word) => sources.indexOf(moves.find((move) => move.target === word).source);
  const targets = [...new Set(moves.map((move) => move.target))].sort((a, b) => pull(a) - pull(b));
  const height = LINE * Math.max(sources.length, targets.length);
  const level = (side, word) => ((side.indexOf(word) + 0.5) * height) / side.length;
  const bands = moves.map(({ source, target, mass, distance }) => {
    const from = level(sources, source), to = level(targets, target);
    return svg("path", {
      d: `M0 ${from} C50 ${from} 50 ${to} 100 ${to}`, class: distance ? "moved" : "stayed",
      "stroke-width": Math.max(1, (18 * mass) / moves[0].mass),
    }, svg("title", {}, `${source} → ${target}: mass ${fixed(mass)}, distance ${fixed(distance)}`));
  });
  const column = (side, end) => h("div", { class: end }, side.map((word) => {
    const light = (on) => bands.forEach((band, at) => band.classList.toggle("dim", on && moves[at][end] !== word));
    return itemLink(word, [], { tabindex: -1, onmouseenter: () => light(true), onmouseleave: () => light(false) });
  }));
  return h("div", { class: "frame flows", "aria-hidden": "true" }, // the table says the same
    column(sources, "source"),
    svg("svg", { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", height }, bands),
    column(targets, "target"));
}

function leftOut(result, name, label) {
  const words = [...new Set([...result.first[name], ...result.second[name]])];
  return words.length > 0 && h("p", { class: "quiet" }, `${label}: `, words.join(", "));
}

export function controls() {
  const text = (name, label) => field(label, h("textarea", { id: name, name, rows: 3, required: true }, current().get(name)), "wide");
  return form(
    h("div", { class: "row" }, text("first", "First text"), text("second", "Second text")),
    h("div", { class: "row" },
      field("Stop words", select("stop_words", [["", "leave out"], ["false", "keep"]])),
      field("Vectors", select("normalize", [["", "normalised"], ["false", "as trained"]]), "double"),
      h("button", { class: "primary" }, "Measure")));
}

export async function render(_, signal) {
  const title = "Word Mover's Distance";
  if (!current().get("first") && !current().get("second")) {
    return heading(title, "The least distance that the words of one text must travel to become those of the other.");
  }
  const pairs = kept("first", "second", "stop_words", "normalize");
  const result = await api("wmd", pairs, { signal });
  const { moves, distance } = result;
  const columns = [
    ["From", "item", (move) => itemLink(move.source)],
    ["To", "item", (move) => itemLink(move.target)],
    ["Mass", "number", (move) => [bar(move.mass / moves[0].mass), fixed(move.mass)]],
    ["Distance", "number", (move) => fixed(move.distance)],
  ];
  return [
    heading(`${title}: ${fixed(distance, 4)}`, "The sum, over the moves, of mass times distance", download("wmd", pairs)),
    h("div", { class: "pair" },
      h("div", {},
        flows(moves.slice(0, MOST_DRAWN), result.first.words),
        moves.length > MOST_DRAWN && note(`The picture has the ${MOST_DRAWN} largest of ${moves.length} moves.`),
        leftOut(result, "unknown", "Not in the model"),
        leftOut(result, "stopped", "Stop words")),
      h("div", {},
        table(columns, moves.slice(0, MOST_LISTED)),
        moves.length > MOST_LISTED && note("The download has the rest."))),
  ];
}
