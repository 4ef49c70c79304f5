// Shows the view that the address names. Each view has `controls`, its form, and `render`, its result.

import { address, api, current, go, kept } from "./address.js";
import * as compare from "./compare.js";
import { complain, h } from "./dom.js";
import { QUERY } from "./forms.js";
import * as judge from "./judge.js";
import * as map from "./map.js";
import * as neighbours from "./neighbours.js";
import * as precision from "./precision.js";
import * as texts from "./texts.js";

// The path, the name, the view, and the parameters that it takes over from the view before.
const VIEWS = [
  ["/", "Neighbours", neighbours, QUERY],
  ["/map", "Map", map, QUERY],
  ["/compare", "Compare", compare, QUERY],
  ["/texts", "Texts", texts, []],
  ["/judge", "Judge", judge, ["judge", "ask", "item"]],
  ["/precision", "Precision", precision, ["judge"]],
];

const part = (id) => document.getElementById(id);
const put = (element, ...content) => element.replaceChildren(...h("div", {}, content).childNodes);

let facts, pending;

function modelChoice(models, model) {
  if (models.length < 2) return model.name;
  const others = [...current()].filter(([name]) => name !== "model" && name !== "token");
  const onchange = (event) => go(address(location.pathname, [...others, ["model", event.target.value]]));
  return h("select", { id: "model", "aria-label": "Model", onchange },
    models.map((each, value) => h("option", { value, selected: each === model }, each.name)));
}

async function show(event) {
  pending?.abort();
  const { signal } = (pending = new AbortController());
  const [, name, view] = VIEWS.find(([path]) => path === location.pathname);
  const focused = document.activeElement.id;
  document.title = [current().get("item"), name, "kaug"].filter(Boolean).join(" · ");
  put(document.querySelector("header nav"), VIEWS.map(([path, label, , carried]) =>
    h("a", { href: address(path, kept(...carried)), "aria-current": label === name && "page" }, label)));
  complain("");
  part("result").setAttribute("aria-busy", "true");
  let content = [];
  try {
    facts ??= await api("about", [["model", 0]], { signal });
    const about = { ...facts, model: facts.models[current().get("model")] ?? facts.models[0] };
    put(part("models"), view === compare ? "" : modelChoice(about.models, about.model));
    put(part("controls"), view.controls(about));
    const blank = part("controls").querySelector("input:invalid, textarea:invalid");
    const target = part(focused) ?? blank ?? (event && part("result"));
    target?.focus({ preventScroll: true });
    if (target?.id === "item") target.select();
    content = await view.render(about, signal);
  } catch (error) {
    if (!signal.aborted) complain(error.message);
  }
  if (signal.aborted) return;
  put(part("result"), content);
  part("result").setAttribute("aria-busy", "false");
  part("result").querySelector("[data-start]")?.focus();
}

addEventListener("popstate", show);

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
  scrollTo(0, 0);
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea") || !part("item")) return;
  event.preventDefault();
  part("item").focus();
  part("item").select();
});

show();
