// A search box that offers the model's items. The arrow keys choose, Enter takes, Escape closes.

import { api } from "./address.js";
import { h, spelled, whole } from "./dom.js";

export function searchBox(value, placeholder) {
  const list = h("ul", { id: "offers", role: "listbox", "aria-label": "Items", tabindex: -1, hidden: true });
  const input = h("input", {
    id: "item", name: "item", value, placeholder, required: true,
    role: "combobox", "aria-controls": "offers", "aria-autocomplete": "list", "aria-expanded": "false",
    autocomplete: "off", autocapitalize: "off", spellcheck: "false",
  });
  let offers = [], chosen = -1, pending;

  function choose(index) {
    chosen = index;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === index));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[index].id);
  }

  function show(found) {
    pending?.abort();
    offers = found;
    list.replaceChildren(...offers.map(({ item, count }, at) =>
      h("li", { id: `offer-${at}`, role: "option", onclick: () => take(item) },
        spelled(item), count != null && h("span", { class: "quiet" }, whole(count)))));
    list.hidden = !offers.length;
    input.setAttribute("aria-expanded", !list.hidden);
    choose(-1);
  }

  function take(item) {
    input.value = item;
    input.form.requestSubmit();
    show([]);
  }

  function offer() {
    if (!input.value) return show([]);
    pending?.abort();
    pending = new AbortController();
    // A failure here costs only the offers; the search itself will say what is wrong.
    api("complete", [["prefix", input.value]], { signal: pending.signal }).then(show, () => {});
  }

  list.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
  input.addEventListener("input", offer);
  input.addEventListener("blur", () => show([]));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step && !offers.length) offer();
    else if (step) choose((Math.max(chosen, step < 0 ? 0 : -1) + step + offers.length) % offers.length);
    else if (event.key === "Enter") take(offers[chosen]?.item ?? input.value);
    else if (event.key === "Escape") show([]);
    else return;
    event.preventDefault();
  });
  return h("div", { class: "search" }, input, list);
}
