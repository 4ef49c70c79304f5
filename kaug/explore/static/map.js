// The neighbours in clusters, on a map.

import { api, current, download, itemLink, kept } from "./address.js";
import { fixed, h, note, whole } from "./dom.js";
import { QUERY, field, number, queryForm } from "./forms.js";
import { NOTHING, described, howMany, introduction, welcome } from "./neighbours.js";

const FULLEST = 0.3; // the share of the map that labels may cover

/** Put each label on the free spot nearest its place. Those of higher rank choose first. */
function arrange(map, rows) {
  const labels = [...map.children], width = map.clientWidth, placed = [];
  const sizes = labels.map((label) => [label.offsetWidth, label.offsetHeight]);
  const height = Math.max(Math.min(width * 0.7, 540), sizes.reduce((sum, [w, t]) => sum + w * t, 0) / width / FULLEST);
  map.style.height = `${height}px`;
  rows.forEach(({ x, y }, at) => {
    const [w, t] = sizes[at];
    let left, top;
    for (let turn = 0; turn < 4000; turn++) { // a sunflower's spiral
      const radius = 5 * Math.sqrt(turn), angle = turn * 2.39996;
      left = Math.min(Math.max(x * (width - w) + radius * Math.cos(angle), 0), width - w);
      top = Math.min(Math.max(y * (height - t) + radius * Math.sin(angle), 0), height - t);
      if (placed.every((box) => left >= box.right || left + w <= box.left || top >= box.bottom || top + t <= box.top)) break;
    }
    placed.push({ left, top, right: left + w, bottom: top + t });
    Object.assign(labels[at].style, { left: `${left}px`, top: `${top}px` });
  });
}

function draw(rows) {
  // A tag that every item shares only crowds the map.
  const tag = rows[0].item.match(/(?<=.)#[A-Z][^#]*$/)?.[0];
  const plain = tag && rows.every(({ item }) => item.endsWith(tag));
  // The lists beside the map hold the same links, in an order that suits a keyboard and a screen reader.
  const map = h("div", { class: "map", "aria-hidden": "true" }, rows.map((row) =>
    itemLink(row.item, [], {
      class: `cluster-${row.cluster}`, tabindex: -1,
      title: `${row.item}: similarity ${fixed(row.similarity)}, count ${whole(row.count)}, cluster ${row.cluster}`,
    })));
  const numbers = [...new Set(rows.map((row) => row.cluster))];
  const lists = numbers.map((cluster) => {
    const light = (on) => rows.forEach((row, at) => map.children[at].classList.toggle("dim", on && row.cluster !== cluster));
    const members = rows.filter((row) => row.cluster === cluster);
    const events = { onmouseenter: () => light(true), onfocusin: () => light(true), onmouseleave: () => light(false), onfocusout: () => light(false) };
    return h("section", { class: `cluster-${cluster}`, ...events },
      h("h2", {}, `Cluster ${cluster} `, h("span", { class: "quiet" }, `· ${members.length}`)),
      h("p", {}, members.map(({ item }) => [itemLink(item), " "])));
  });
  let width = 0;
  new ResizeObserver(() => {
    if (map.clientWidth && map.clientWidth !== width) {
      width = map.clientWidth;
      requestAnimationFrame(() => arrange(map, rows));
    }
  }).observe(map);
  return h("div", { class: plain ? "atlas plain" : "atlas" }, h("div", { class: "frame" }, map), h("div", { class: "clusters" }, lists));
}

export const controls = (about) => queryForm(about, howMany(100, 300), field("Clusters", number("clusters", 6, 1, 12)));

export async function render(about, signal) {
  if (!current().get("item")) return welcome(about, "See an item's neighbours in clusters, on a map.");
  const pairs = kept(...QUERY, "top", "clusters");
  const result = await api("map", pairs, { signal });
  return [
    introduction(result, described(result), download("map", pairs)),
    result.neighbours.length ? draw(result.neighbours) : note(NOTHING),
  ];
}
