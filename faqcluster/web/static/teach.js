// Teach: one message at a time. The next one is shown at once, while the label of the last is being saved.

import { banner, element, fill, parsed, request } from "./pages.js";

const parts = ["lesson", "progress", "place", "last-said", "undo", "finish"].map((id) => document.getElementById(id));
const [lesson, progress, place, lastSaid, undo, finish] = parts;
const waiting = [...document.querySelectorAll(".to-label")].map((template) => template.content.firstElementChild);
const total = waiting.length;
const done = [];
/** For each card, its latest request. An undo must not overtake the label that it takes back. */
const saving = new Map();
let turn = 0;

function send(card, body) {
  const options = { method: "POST", body, keepalive: true };
  const earlier = saving.get(card)?.catch(() => {});
  const post = () => request(card.getAttribute("action"), options);
  saving.set(card, earlier ? earlier.then(post) : post());
  return saving.get(card);
}

function show(ending = !waiting.length) {
  turn += 1;
  progress.value = done.length;
  place.textContent = ending ? `${done.length} of ${total} done` : `${done.length + 1} of ${total}`;
  undo.disabled = !done.length;
  lastSaid.textContent = done.at(-1)?.said ?? "";
  finish.disabled = ending || !done.length;
  if (ending) return showGain(turn);
  lesson.replaceChildren(waiting[0]);
  waiting[0].focus({ preventScroll: true });
}

async function showGain(mine) {
  lesson.replaceChildren(banner("Working out what was gained…", "good"));
  await Promise.allSettled(saving.values());
  try {
    const page = mine === turn && (await parsed(await request(lesson.dataset.end)));
    if (mine === turn) fill("lesson", page);
  } catch (error) {
    if (mine === turn) lesson.replaceChildren(banner(error.message, "bad"));
  }
}

lesson.addEventListener("submit", async (event) => {
  event.preventDefault();
  const card = waiting.shift();
  const label = event.submitter.dataset.label ?? event.submitter.textContent;
  const undoing = event.submitter.matches("[name=verdict][value=skip]") ? "unskip" : "undo";
  const step = { card, undoing, said: `${label} ← ${card.querySelector(".asked").textContent}` };
  const saved = send(card, new FormData(card, event.submitter));
  card.querySelector(".said")?.remove();
  done.push(step);
  show();
  try {
    const { obstacle } = await (await saved).json();
    if (obstacle && done.includes(step)) {
      step.warning = banner(`“${card.querySelector(".asked").textContent}”: ${obstacle}`, "warn");
      lesson.before(step.warning);
    }
  } catch (error) {
    if (!done.includes(step)) return;
    // It comes back after the message on the screen, so that a key meant for that one does not land on it.
    done.splice(done.indexOf(step), 1);
    card.prepend(banner(`This was not saved. ${error.message}`, "bad"));
    const isBusy = lesson.contains(waiting[0] ?? null);
    waiting.splice(isBusy ? 1 : 0, 0, card);
    if (!isBusy) show();
    lastSaid.textContent = `That was not saved, and comes again: ${step.said}`;
  }
});

undo.addEventListener("click", async () => {
  const { card, undoing, warning } = done.pop();
  warning?.remove();
  const body = new FormData(card);
  body.set("verdict", undoing);
  waiting.unshift(card);
  show();
  await send(card, body).catch((error) => card.prepend(banner(`This was not undone. ${error.message}`, "bad")));
});

finish.addEventListener("click", () => show(true));

// Searching: the FAQs that fit become buttons. Enter takes the first, and the arrow keys move among them.

async function search(box) {
  const typed = box.value;
  const source = document.getElementById("faq-choices").dataset.source;
  const found = typed.trim() ? await (await request(`${source}?${new URLSearchParams({ typed })}`)).json() : [];
  if (typed !== box.value) return;
  const buttons = found.slice(0, 5).map(([value, question]) => element("button", { name: "faq", value, dir: "auto" }, question));
  const nothing = typed.trim() && !found.length ? ["No FAQ has these words."] : [];
  box.nextElementSibling.replaceChildren(...buttons, ...nothing);
}

let searching;
lesson.addEventListener("input", ({ target }) => {
  searching = search(target).catch((error) => target.nextElementSibling.replaceChildren(banner(error.message, "bad")));
});

lesson.addEventListener("keydown", async (event) => {
  const { target, key } = event;
  if (key === "Enter" && target.type === "search") {
    event.preventDefault();
    event.stopPropagation();
    await searching;
    if (target.isConnected) target.nextElementSibling.querySelector("button")?.click();
  } else if (key === "ArrowDown" || key === "ArrowUp") {
    const stops = [...lesson.querySelectorAll("[type=search], #searched button")];
    if (!stops.includes(target)) return;
    event.preventDefault();
    stops[stops.indexOf(target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
  }
});

show();
