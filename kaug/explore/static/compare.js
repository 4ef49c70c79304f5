// One query in two models.

import { api, current, download, itemLink, kept } from "./address.js";
import { fixed, h, heading, note, table } from "./dom.js";
import { QUERY, queryForm } from "./forms.js";
import { NOTHING, RANK, SIMILARITY, howMany, introduction, welcome } from "./neighbours.js";

function side({ model, neighbours }, number) {
  const elsewhere = ({ other_rank: rank, other_similarity: similarity }) =>
    similarity == null ? "absent" : [rank ? `#${rank}` : "unlisted", " · ", fixed(similarity)];
  const columns = [
    RANK,
    ["Item", "item", (row) => itemLink(row.item, [["model", number]])],
    SIMILARITY,
    ["In the other", "number quiet", elsewhere],
  ];
  const shading = (row) => ({ class: row.other_rank == null && `only-${number}` });
  return h("section", {}, h("h2", {}, model), neighbours.length ? table(columns, neighbours, shading) : note(NOTHING));
}

export const controls = (about) => about.models.length > 1 && queryForm(about, howMany(40, 10000));

export async function render(about, signal) {
  if (about.models.length < 2) {
    return [
      heading("Two models side by side", "This explorer has one."),
      note("To see what another setting changed, start it with both: ", h("code", {}, "kaug explore plain.zarr synonyms.zarr")),
    ];
  }
  if (!current().get("item")) return welcome(about, "See how an item's neighbours differ between the two models.");
  const pairs = kept(...QUERY, "top");
  const { shared, sides } = await api("compare", pairs, { signal });
  const remark = `${shared} of ${sides[0].neighbours.length} are in both lists; the others are shaded`;
  return [introduction(sides[0], remark, download("compare", pairs)), h("div", { class: "pair" }, sides.map(side))];
}
