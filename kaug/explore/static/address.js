// The address holds all of a view's state, and the token, so that any view can be shared.

import { h, spelled } from "./dom.js";

export const current = () => new URLSearchParams(location.search);

/** The named parameters of the present address, as pairs. */
export const kept = (...names) => [...current()].filter(([name]) => names.includes(name));

export function address(path, pairs = []) {
  const chosen = pairs.some(([name]) => name === "model") ? [] : kept("model");
  const filled = [...pairs, ...chosen, ...kept("token")].filter(([, value]) => value !== "" && value != null);
  return `${path}?${new URLSearchParams(filled)}`;
}

export function go(href) {
  if (href !== location.pathname + location.search) history.pushState(null, "", href);
  dispatchEvent(new PopStateEvent("popstate"));
}

export async function api(name, pairs, options = {}) {
  let response;
  try {
    response = await fetch(address(`/api/${name}`, pairs), options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The explorer doesn't answer. Check that kaug explore, and any SSH tunnel, still runs.");
  }
  if (response.ok) return response.json();
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `The explorer refused this request: ${response.statusText}.`);
}

export const itemLink = (item, pairs = [], attributes = {}) =>
  h("a", { href: address("/", [["item", item], ...pairs]), ...attributes }, spelled(item));

export const download = (name, pairs, label = "Download CSV") =>
  h("a", { class: "button", href: address(`/api/${name}.csv`, pairs), download: true }, label);
