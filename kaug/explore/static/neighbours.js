// An item's neighbours, or the answers to a question, as a list.

import { address, api, current, download, itemLink, kept } from "./address.js";
import { bar, fixed, h, heading, note, spelled, table, whole } from "./dom.js";
import { QUERY, field, number, queryForm } from "./forms.js";

export const RANK = ["#", "rank", (row) => row.rank];
export const ITEM = ["Item", "item", (row) => itemLink(row.item)];
export const SIMILARITY = ["Similarity", "number", (row) => [bar(row.similarity), fixed(row.similarity)]];
export const COUNT = ["Count", "number", (row) => whole(row.count)];
export const NOTHING = "No item passes these filters.";

export const howMany = (usual, most) => field("How many", number("top", usual, 1, most));

/** The title of a query's result, and links to the other questions about its word. */
export function introduction(result, remark, link) {
  const about = [result.question && ["Near ", spelled(result.item), " · "], remark];
  const chip = (label, item, ask) =>
    h("a", {
      href: address(location.pathname, [["item", item], ["ask", ask], ...kept("match", "min_count", "top", "clusters")]),
      "aria-current": current().get("ask") === ask && "true",
    }, label);
  return [
    heading(result.question ?? spelled(result.item), about, link),
    result.questions.length > 0 && h("nav", { class: "chips", "aria-label": "Questions" },
      chip("Nearest neighbours", result.item, null),
      result.questions.map(({ ask, wording }) => chip(wording, result.word, ask))),
  ];
}

export const described = ({ kind, count }) =>
  [kind ?? "item", count == null ? "count unknown" : `occurs ${whole(count)} times`].join(" · ");

export function welcome({ model }, purpose) {
  const examples = [...new Set(model.examples)].map((item) =>
    h("a", { href: address(location.pathname, [["item", item]]) }, spelled(item)));
  const kinds = Object.entries(model.kinds).map(([kind, size]) => `${whole(size)} ${kind}s`).join(", ");
  return [
    heading(model.name, `${kinds || `${whole(model.items)} items`} in ${model.dim} dimensions`),
    note(purpose, " Press ", h("kbd", {}, "/"), " to search, or start from one of these:"),
    h("nav", { class: "chips", "aria-label": "Examples" }, examples),
  ];
}

export const controls = (about) => queryForm(about, howMany(40, 10000));

export async function render(about, signal) {
  if (!current().get("item")) return welcome(about, "List the items that are nearest to one.");
  const pairs = kept(...QUERY, "top");
  const result = await api("neighbours", pairs, { signal });
  const kind = ["Kind", "quiet optional", (row) => row.kind];
  const columns = [RANK, ITEM, Object.keys(about.model.kinds).length > 1 && kind, SIMILARITY, COUNT].filter(Boolean);
  return [
    introduction(result, described(result), download("neighbours", pairs)),
    result.neighbours.length ? table(columns, result.neighbours) : note(NOTHING),
  ];
}
