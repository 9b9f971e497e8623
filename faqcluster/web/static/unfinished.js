// The answers that were begun in this browser and never approved, whatever has become of their proposals.

import { DRAFTS, element, isUnfinished } from "./pages.js";

const PREFIX = `${DRAFTS}proposal `;
const box = document.getElementById("unfinished");
const form = document.getElementById("decision");

const unfinished = () =>
  Object.entries(localStorage)
    .filter(([name, stored]) => name.startsWith(PREFIX) && isUnfinished(JSON.parse(stored)))
    .map(([name, stored]) => ({ name, id: name.slice(PREFIX.length), answer: JSON.parse(stored).changes.answer }))
    .filter(({ id }) => id !== form?.elements.id.value);

/** Move an answer into this proposal's form, after whatever has been typed there. */
function takeOver({ name, answer }) {
  const field = form.elements.answer;
  field.value = field.value === field.defaultValue ? answer : `${field.value}\n\n${answer}`.trim();
  form.querySelector("[name=mode][value=new]").checked = true;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  discard({ name });
}

function discard({ name }) {
  localStorage.removeItem(name);
  show();
}

function row(draft) {
  const button = (text, act) => element("button", { type: "button", className: "small", onclick: () => act(draft) }, text);
  return element(
    "li",
    {},
    element("p", { className: "prose", dir: "auto" }, draft.answer),
    element(
      "p",
      { className: "actions" },
      element("a", { href: `${box.dataset.inbox}?id=${draft.id}` }, "Open its proposal"),
      ...(form ? [button("Use it here", takeOver)] : []),
      button("Discard", discard),
    ),
  );
}

function show() {
  const drafts = unfinished();
  box.hidden = !drafts.length;
  box.querySelector("summary").textContent = `Your unfinished answers (${drafts.length})`;
  box.querySelector("ul").replaceChildren(...drafts.map(row));
}

show();
unfinished()
  .filter(({ id }) => form?.dataset.merged.split(" ").includes(id))
  .forEach(takeOver);
