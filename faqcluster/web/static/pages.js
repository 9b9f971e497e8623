// What all pages share. They work without it; it keeps typed text safe and saves page loads.

const DRAFT_DAYS = 7;
const site = document.querySelector("main").dataset.site;

/** Fetch from the server. A failure is thrown with the server's own words, and its whole answer as the cause. */
export async function request(address, options = {}) {
  const response = await fetch(address, { ...options, headers: { "X-Script": "1", ...options.headers } }).catch(() => {
    throw new Error("The server cannot be reached. Nothing that you typed is lost; try again in a moment.");
  });
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  throw new Error(said.error ?? `The server answered with error ${response.status}. Try again in a moment.`, { cause: said });
}

export async function parsed(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  showLocalTimes(page);
  return page;
}

/** Give an element the content of its namesake in another page, and return that one. */
export function fill(id, page) {
  const fresh = page.getElementById(id);
  document.getElementById(id).replaceChildren(...fresh.childNodes);
  return fresh;
}

export function banner(text, look) {
  return element("div", { className: `banner said ${look}`, role: look === "bad" ? "alert" : "status" }, text);
}

export function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function showLocalTimes(page) {
  for (const time of page.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
}

// Forms are sent from here, so that after any failure the page is still there with all that was typed.

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const holder = form.closest(".correction") ?? form;
  const notice = document.getElementById("notice");
  if (!notice?.contains(form)) notice?.remove();
  holder.querySelectorAll(".said").forEach((said) => said.remove());
  try {
    await checkChosenFiles(form);
    const response = await request(event.submitter?.getAttribute("formaction") ?? form.getAttribute("action"), {
      method: "POST",
      body: new FormData(form, event.submitter),
      headers: "stay" in form.dataset ? { "X-Stay": "1" } : {},
    });
    if (form.dataset.into) {
      fill(form.dataset.into, await parsed(response));
    } else if ("stay" in form.dataset) {
      holder.append(banner((await response.json()).notice, "good"));
    } else {
      const sent = new CustomEvent("sent", { cancelable: true, detail: event.submitter });
      if (form.dispatchEvent(sent)) localStorage.removeItem(draftName(form));
      return location.assign((await response.json()).location);
    }
  } catch (error) {
    const said = banner(error.message, "bad");
    if (error.cause?.changes) showDifference(said, form, error.cause);
    if (notice?.isConnected) notice.replaceWith(said);
    else (holder.querySelector(".actions") ?? holder).append(said);
    said.scrollIntoView({ block: "nearest" });
  }
  form.ariaBusy = null;
});

/** A browser cannot send a file that was saved again after it was chosen, and would blame the network. */
async function checkChosenFiles(form) {
  for (const input of form.querySelectorAll("input[type=file]")) {
    for (const file of input.files) {
      await file.slice(0, 1).arrayBuffer().catch(() => {
        input.value = "";
        if (form.dataset.into) document.getElementById(form.dataset.into).replaceChildren();
        throw new Error(`${file.name} was saved again or moved after you chose it, so nothing was sent. Choose it again.`);
      });
    }
  }
}

/** Someone else changed the thing since this page showed it. An edit can then be sent again, knowingly. */
function showDifference(said, form, { changes, version }) {
  const rows = changes.map(({ field, old, new: now }) =>
    element(
      "li",
      {},
      element("strong", {}, field),
      ...[["del", old], ["ins", now]].flatMap(([name, text]) => (text ? [element(name, { dir: "auto" }, text)] : [])),
    ),
  );
  if (rows.length) said.append(element("ul", { className: "changes" }, ...rows));
  if (isEdit(form) && form.elements.version) {
    form.elements.version.value = version;
    saveDraft(form);
    said.append("What you typed is still here. Save again to put it over these changes.");
  } else {
    said.append(element("button", { type: "button", className: "small", onclick: () => location.reload() }, "Show it as it is now"));
  }
}

addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));

// A draft is what differs from the form as it was served. It outlasts a reload, a nightly run and a sign-in.

export const DRAFTS = `faqcluster draft ${site} `;
export const draftName = (form) => DRAFTS + form.dataset.draft;
const isEdit = (form) => form.dataset.draft && !form.matches("#decision"); // form.id is its field of that name
const isTick = (field) => field.type === "checkbox" || field.type === "radio";
const fieldName = (field) => (isTick(field) ? `${field.name} ${field.value}` : field.name);
const fieldsOf = (form) => form.querySelectorAll("textarea, input:not([type=hidden])");

export function saveDraft(form, marks = {}) {
  const changes = {};
  for (const field of fieldsOf(form)) {
    const [now, served] = isTick(field) ? [field.checked, field.defaultChecked] : [field.value, field.defaultValue];
    if (now !== served) changes[fieldName(field)] = now;
  }
  const version = form.elements.version?.value;
  localStorage.setItem(draftName(form), JSON.stringify({ at: Date.now(), version, changes, ...marks }));
}

function restoreDraft(form) {
  const { changes = {}, version } = JSON.parse(localStorage.getItem(draftName(form))) ?? {};
  const changed = [...fieldsOf(form)].filter((field) => fieldName(field) in changes);
  for (const field of changed) {
    field[isTick(field) ? "checked" : "value"] = changes[fieldName(field)];
    field.closest("details")?.setAttribute("open", "");
  }
  if (changed.length && isEdit(form)) offerToDiscard(form, version);
}

/** The form goes back to the version that the draft was made on, so that saving it shows what has changed since. */
function offerToDiscard(form, version) {
  const field = form.elements.version ?? {};
  const served = field.value;
  field.value = version ?? served;
  const warning = field.value === served ? "" : " Someone has changed this since you made them.";
  const said = banner(`These are your unsaved changes from earlier.${warning}`, "warn");
  said.append(element("button", { type: "reset", className: "small" }, "Discard them"));
  form.prepend(said);
  form.addEventListener("reset", () => {
    field.value = served;
    said.remove();
    localStorage.removeItem(draftName(form));
  });
}

export const isUnfinished = (draft) => Boolean(draft.changes.answer?.trim()) && !draft.approved;

function forgetOldDrafts() {
  for (const [name, stored] of Object.entries(localStorage)) {
    const draft = name.startsWith("faqcluster draft ") && JSON.parse(stored);
    if (draft && !isUnfinished(draft) && Date.now() - draft.at > DRAFT_DAYS * 86_400_000) localStorage.removeItem(name);
  }
}

// Slow parts come after the page.

async function load(part) {
  try {
    fill(part.id, await parsed(await request(part.dataset.load)));
  } catch (error) {
    part.replaceChildren(banner(error.message, "bad"));
  }
}

/** The server searches a stretch of messages at a time. Go on until there is a screenful, or none are left. */
async function searchOn(found) {
  for (let older; found.children.length < 10 && (older = document.querySelector("#older [rel=next]")); ) {
    older.textContent = "Searching older messages…";
    const page = await parsed(await request(older.href));
    found.append(...page.getElementById("found").children);
    if (found.children.length) page.querySelector("#older .empty")?.remove();
    fill("older", page);
  }
}

let lastTyped;
async function suggestFaqs({ target }) {
  if (target.list?.id !== "faq-choices" || target.value === lastTyped) return;
  const typed = (lastTyped = target.value);
  const choices = await request(`${target.list.dataset.source}?${new URLSearchParams({ typed })}`)
    .then((response) => response.json())
    .catch(() => []);
  if (typed === lastTyped) target.list.replaceChildren(...choices.map(([key, question]) => new Option(question, key)));
}

// A key does what a click on the element with that data-key does.

export const KEYS_OFF = "faqcluster keys off";

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    return (event.target.form ?? document.querySelector("#decision"))?.requestSubmit();
  }
  if (event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
    return event.key === "Escape" && event.target.blur();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || localStorage.getItem(KEYS_OFF)) return;
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key.toLowerCase());
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.click();
});

document.addEventListener("pointerover", ({ target }) => {
  const text = target.closest("#map circle, #map path")?.textContent;
  if (text) document.getElementById("pointed").textContent = text;
});

document.addEventListener("focusin", suggestFaqs);
document.addEventListener("input", suggestFaqs);
document.addEventListener("input", ({ target }) => target.form?.dataset.draft && saveDraft(target.form));
showLocalTimes(document);
// The server reads the dates of a filter in the zone that times are shown in.
document.cookie = `faqcluster_zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}; SameSite=Lax`;
document.querySelector("[data-at-once]")?.submit();
document.querySelectorAll("[data-load]").forEach(load);
document.querySelectorAll("#found").forEach(searchOn);
forgetOldDrafts();
document.querySelectorAll("[data-draft]").forEach(restoreDraft);
