// The inbox: the live preview, a question that follows the ticks, and the search for proposals to merge.

import { KEYS_OFF, banner, fill, parsed, request, saveDraft } from "./pages.js";

const form = document.getElementById("decision");
const preview = document.getElementById("preview");
const { answer, question, mode, search } = form.elements;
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

const plain = (text) => text.normalize("NFKC").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
const textOf = (tick) => tick.nextElementSibling.textContent;

/** A stray's words must not stay on as the public question, however they are spelt there. */
function followTicks() {
  const first = form.querySelector("[name=only]:checked");
  const strays = [...form.querySelectorAll("[name=only]:not(:checked)")];
  if (first && strays.some((tick) => plain(textOf(tick)) === plain(question.value))) question.value = textOf(first);
}

/** Those that are ticked stay in the list, so that several searches can add up to one merge. */
async function searchProposals() {
  const [list, words] = [document.getElementById("alike"), search.value];
  const page = await parsed(await request(form.dataset.alike, { method: "POST", body: new FormData(form) }));
  if (words !== search.value) return;
  const ticked = [...list.querySelectorAll("li:has(:checked)")];
  const ids = ticked.map((item) => item.querySelector("input").value);
  const found = [...page.getElementById("alike").children];
  list.replaceChildren(...ticked, ...found.filter((item) => !ids.includes(item.querySelector("input")?.value)));
}

form.addEventListener("input", ({ target }) => {
  if (target.name === "only") followTicks();
  if (["answer", "key", "others"].includes(target.name)) return;
  clearTimeout(timer);
  if (target === search) {
    timer = setTimeout(searchProposals, 200);
  } else if (mode.value !== "merge") {
    preview.ariaBusy = "true";
    timer = setTimeout(showPreview, 300);
  }
});

search.addEventListener("keydown", (event) => event.key === "Enter" && !event.ctrlKey && !event.metaKey && event.preventDefault());

// An agent's reply replaces an answer that nobody has worked on, and otherwise follows it.
const replies = [...form.querySelectorAll(".replies span")];
for (const reply of replies) {
  reply.parentElement.querySelector("button").addEventListener("click", () => {
    const isTyped = !replies.some((each) => each.textContent === answer.value);
    answer.value = `${isTyped ? answer.value : ""}\n\n${reply.textContent}`.trim();
    answer.click();
    answer.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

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
search.value = "";
form.querySelectorAll("[name=others]").forEach((tick) => (tick.checked = false));

const useKeys = document.getElementById("use-keys");
useKeys.checked = !localStorage.getItem(KEYS_OFF);
useKeys.addEventListener("change", () => localStorage.setItem(KEYS_OFF, useKeys.checked ? "" : "yes"));

const queue = document.querySelector(".queue");
queue.scrollTop = (queue.querySelector("[aria-current]")?.offsetTop ?? 0) - queue.clientHeight / 3;
showPreview();
