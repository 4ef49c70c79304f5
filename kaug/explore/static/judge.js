// Marking the top of a list right or wrong.

import { address, api, current, download, kept } from "./address.js";
import { complain, h, heading, note, table } from "./dom.js";
import { field, form, input, itemField, select } from "./forms.js";
import { ITEM, RANK } from "./neighbours.js";

const VERDICTS = { y: true, n: false, u: null };
const STEPS = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };

let saving = Promise.resolve(); // marks are sent one by one, so that a change of mind arrives last

export const saved = () => saving;

function sheet(rows, progress) {
  const asked = { ...Object.fromEntries(kept("judge", "ask", "item")), model: Number(current().get("model")) };
  const button = (row, right) =>
    h("button", {
      class: right ? "right" : "wrong", "aria-label": `${row.item} is ${right ? "right" : "wrong"}`,
      onclick: () => mark(row, row.right === right ? null : right),
    }, right ? "Right" : "Wrong");
  const element = table([RANK, ITEM, ["Mark", "marks", (row) => [button(row, true), button(row, false)]]], rows);
  const lines = [...element.tBodies[0].rows];

  function show() {
    rows.forEach((row, at) => {
      lines[at].querySelector(".right").setAttribute("aria-pressed", row.right === true);
      lines[at].querySelector(".wrong").setAttribute("aria-pressed", row.right === false);
    });
    const marked = rows.filter((row) => row.right != null);
    progress.textContent = `${marked.length} of ${rows.length} marked, ${marked.filter((row) => row.right).length} right`;
  }

  function mark(row, right) { // shown only once it is on the disk
    const body = JSON.stringify({ ...asked, answer: row.item, right });
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body };
    saving = saving.then(() => api("marks", [], options)).then(() => {
      row.right = right;
      show();
    }, (error) => complain(error.message));
  }

  element.addEventListener("keydown", (event) => {
    const at = lines.indexOf(event.target.closest("tr"));
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in VERDICTS || event.key in STEPS)) return;
    event.preventDefault();
    if (event.key in VERDICTS) mark(rows[at], VERDICTS[event.key]);
    lines[at + (STEPS[event.key] ?? (event.key === "u" ? 0 : 1))]?.querySelector("button").focus();
  });
  show();
  lines[Math.max(rows.findIndex((row) => row.right == null), 0)]?.querySelector("button").setAttribute("data-start", "");
  element.classList.add("sheet");
  return element;
}

export const controls = ({ model, questions }) =>
  model.kinds.relation && form(h("div", { class: "row" },
    field("Judge", input("judge", { required: true, maxlength: 100, placeholder: "Your name" })),
    field("Question", select("ask", Object.entries(questions)), "ask"),
    itemField("Verb or noun", "As in a dictionary"),
    h("button", { class: "primary" }, "Open list")));

export async function render(about, signal) {
  const title = "Judge the answers";
  if (!about.model.kinds.relation) {
    return [heading(title, "This model has no relations to ask about."), note("Train one with ", h("code", {}, "--objective cbow-tag"), ".")];
  }
  const pairs = kept("judge", "ask", "item");
  if (pairs.length < 3) {
    return [
      heading(title, "Mark the top 40 answers to a question right or wrong. No judge sees another's marks here."),
      note("Each mark is saved at once in ", h("code", {}, about.marks), "."),
    ];
  }
  await saved();
  const result = await api("sheet", pairs, { signal });
  const progress = h("span", { role: "status" });
  const key = (name) => h("kbd", {}, name);
  return [
    heading(result.question, progress, download("sheet", pairs)),
    note(key("y"), " right, ", key("n"), " wrong, ", key("u"), " take back, ", key("↑"), " ", key("↓"), " move. Then see the ",
      h("a", { href: address("/precision", kept("judge")) }, "precision"), "."),
    sheet(result.neighbours, progress),
  ];
}
