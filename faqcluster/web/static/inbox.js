// The inbox: the live preview, and a question that follows the ticks.

import { KEYS_OFF, banner, fill, parsed, request, saveDraft } from "./pages.js";

const form = document.getElementById("decision");
const preview = document.getElementById("preview");
const { question, mode } = form.elements;
let timer;
let latest = 0;

async function showPreview() {
  const mine = ++latest;
  try {
    const page = await parsed(await request(form.dataset.preview, { method: "POST", body: new FormData(form) }));
    if (mine === latest) fill("preview", page);
  } catch (error) {
    if (mine === latest) preview.replaceChildren(banner(error.message, "warn"));
  }
  if (mine === latest) preview.ariaBusy = null;
}

/** A stray's words must not stay on as the public question. */
function followTicks(unticked) {
  const first = form.querySelector("[name=only]:checked");
  if (first && question.value === unticked.nextElementSibling.textContent) {
    question.value = first.nextElementSibling.textContent;
  }
}

form.addEventListener("input", ({ target }) => {
  if (target.name === "only" && !target.checked) followTicks(target);
  if (["answer", "key", "others"].includes(target.name) || mode.value === "merge") return;
  preview.ariaBusy = "true";
  clearTimeout(timer);
  timer = setTimeout(showPreview, 300);
});

// The draft is kept, so that it comes back with an undo.
form.addEventListener("sent", (event) => {
  event.preventDefault();
  saveDraft(form, { approved: mode.value === "new" && !event.detail?.hasAttribute("formaction") });
});

// The keys for the question and the answer also work while another choice hides those boxes.
for (const box of form.querySelectorAll("textarea")) {
  box.addEventListener("click", () => {
    if (mode.value !== "new") form.querySelector("[name=mode][value=new]").click();
    box.focus();
  });
}

// A draft may still say "merge", but what follows a merge is the answer.
if (mode.value === "merge") form.querySelector("[name=mode][checked]").checked = true;

const useKeys = document.getElementById("use-keys");
useKeys.checked = !localStorage.getItem(KEYS_OFF);
useKeys.addEventListener("change", () => localStorage.setItem(KEYS_OFF, useKeys.checked ? "" : "yes"));

const queue = document.querySelector(".queue");
queue.scrollTop = (queue.querySelector("[aria-current]")?.offsetTop ?? 0) - queue.clientHeight / 3;
showPreview();
