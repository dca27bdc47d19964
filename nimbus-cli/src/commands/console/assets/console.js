// Keeps a page up to date in place. Every page works without this script, but for that.
"use strict";

const INTERVAL_MS = 2000;
const SLOW_MS = 5000;
// For this long after it moved, a pointer may be on its way to something.
const AIMING_MS = 1500;
const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Makes `node` like `fresh`, and keeps every node that can stay. What the operator has ticked,
// typed, focused or scrolled lives in those nodes, and so stays too.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.hasAttribute("data-keep") && fresh.hasAttribute("data-keep")) return;
  if (node.isEqualNode(fresh)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "data-lit" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }

  // A child is matched by its id, or else with the next of its kind that has none.
  const kind = (child) => `${child.nodeName} ${child.id || `.${child.className?.baseVal ?? child.className}`}`;
  const spare = new Map();
  for (const child of node.childNodes) {
    if (!spare.has(kind(child))) spare.set(kind(child), []);
    spare.get(kind(child)).push(child);
  }
  const pairs = [...fresh.childNodes].map((child) => [spare.get(kind(child))?.shift(), child]);
  for (const child of [...spare.values()].flat()) child.remove();
  let next = node.firstChild;
  for (const [kept, child] of pairs) {
    if (kept === next) next = next.nextSibling;
    else node.insertBefore(kept ?? child, next);
    if (kept) morph(kept, child);
  }
}

// With the name of an action's receipt, which the address bar loses.
const source = location.href;
let paused = false;
let pressing = false;
let leaving = false;
let changesWait = false;
let pointer = null;

// Where the rows are that the pointer could hit. A finger could hit any that is on the screen.
function rowsInReach(page, shift) {
  const aiming = performance.now() - pointer.at < AIMING_MS;
  const reach = pointer.isFinger ? innerHeight : aiming ? 200 : 24;
  const controls = pointer.isFinger ? "button, .button, input" : "button, a, input";
  const rows = new Set();
  for (const control of all(`:is(.row[id], tr[id]) :is(${controls})`, page)) {
    const { left, right, top, bottom, width } = control.getBoundingClientRect();
    const distance = Math.max(left - pointer.x, pointer.x - right, top + shift - pointer.y, pointer.y - bottom - shift);
    if (width > 0 && distance < reach) rows.add(`${control.closest(".row, tr").id} ${Math.round(top + shift)}`);
  }
  return [...rows].join();
}

// Lays the fresh page out unseen, to learn whether showing it would move what the pointer is at.
function wouldMoveTargets(fresh) {
  if (!pointer) return false;
  const page = byId("page");
  const trial = page.cloneNode(true);
  morph(trial, fresh.cloneNode(true));
  const { top, left, width, height } = page.getBoundingClientRect();
  const roomBelow = document.documentElement.scrollHeight - scrollY - innerHeight;
  Object.assign(trial.style, { position: "fixed", visibility: "hidden", top: `${top}px`, left: `${left}px`, width: `${width}px` });
  page.after(trial);
  // A page that gets shorter scrolls back.
  const shift = Math.min(scrollY, Math.max(0, height - trial.getBoundingClientRect().height - roomBelow));
  const moves = rowsInReach(page, 0) !== rowsInReach(trial, shift);
  trial.remove();
  return moves;
}

// Nothing may move under selected text, or under a button that is being pressed.
function isHeld() {
  const selection = getSelection();
  return paused || pressing || leaving || (!selection.isCollapsed && selection.containsNode(byId("page"), true));
}

function showPulse() {
  const working = isHeld() ? "Paused" : changesWait ? "Show changes" : "Live";
  const state = byId("trouble").hidden ? working : "Offline";
  if (byId("pulse")) byId("pulse").textContent = byId("pulse").dataset.state = state;
}

function showTrouble(text) {
  byId("trouble").hidden = !text;
  if (byId("trouble").textContent !== text) byId("trouble").textContent = text;
  showPulse();
}

// The answer's status and text, or nothing.
async function ask(url) {
  const slow = setTimeout(() => byId("trouble").hidden && showTrouble("The store is slow to answer."), SLOW_MS);
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(30000) });
    return { status: response.status, text: await response.text() };
  } catch {
    return {};
  } finally {
    clearTimeout(slow);
  }
}

// A page that must stay as it was shown, such as a confirmation, still warns of an outage.
async function checkHealth() {
  const { status } = await ask("/health");
  showTrouble(status === 200 ? "" : `The ${status === 503 ? "store" : "console"} does not answer.`);
}

async function refresh(isWanted = false) {
  const { status, text = "" } = await ask(source);
  if (leaving) return;
  if (status === 401) return location.reload();
  const fresh = new DOMParser().parseFromString(text, "text/html");
  const page = fresh.getElementById("page");
  if (!page) return showTrouble("The console does not answer.");
  const [had, has] = [byId("page"), page].map((each) => !each.hasAttribute("data-failed"));
  // Loaded anew, it is a page like any other, and refreshes only if it is meant to.
  if (has && !had) return location.replace(source);
  showTrouble(fresh.getElementById("trouble").textContent);
  if ((had && !has) || isHeld()) return;

  document.title = fresh.title;
  morph(byId("sections"), fresh.getElementById("sections"));
  // On a busy system, new arrivals would push a ticked row off the page.
  const isGone = (part) => !fresh.getElementById(part.closest("[id]").id);
  changesWait = !isWanted && (all("input[form=selection]:checked").some(isGone) || wouldMoveTargets(page));
  if (changesWait) {
    for (const row of all(".row[id]")) row.toggleAttribute("data-gone", isGone(row));
  } else {
    morph(byId("page"), page);
    showSelection();
  }
  showPulse();
}

async function keepFresh() {
  for (;;) {
    showPulse();
    await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
    if (!document.hidden) await (byId("page").hasAttribute("data-live") ? refresh() : checkHealth());
  }
}

function showSelection() {
  const boxes = all("input[form=selection]");
  const ticked = boxes.filter((box) => box.checked).length;
  for (const output of all("#selection output")) output.textContent = `${ticked} selected`;
  for (const box of all("input[data-all]")) {
    box.checked = ticked > 0 && ticked === boxes.length;
    box.indeterminate = ticked > 0 && ticked < boxes.length;
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("input[data-all]")) {
    for (const box of all("input[form=selection]")) box.checked = target.checked;
  }
  showSelection();
});

// Blank fields would only clutter a URL that is meant to be shared.
document.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
}, true);

// In a drawing, lights up all that shares a message with what is pointed at.
for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    const rowsOf = (part) => part?.dataset.rows.split(" ") ?? [];
    const rows = new Set(rowsOf(target.closest(".graph .node")));
    for (const part of all(".graph [data-rows]")) {
      const isLit = part.closest(".graph").contains(target) && rowsOf(part).some((row) => rows.has(row));
      part.toggleAttribute("data-lit", isLit);
    }
  });
}

for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu"]) {
  document.addEventListener(type, () => (pressing = type === "pointerdown"));
}

for (const type of ["pointermove", "pointerover"]) {
  document.addEventListener(type, ({ clientX: x, clientY: y, pointerType }) => {
    const at = pointer?.x === x && pointer?.y === y ? pointer.at : performance.now();
    pointer = { x, y, at, isFinger: pointerType === "touch" };
  });
}
document.documentElement.addEventListener("mouseleave", () => pointer?.isFinger || (pointer = null));

// The second click of a double click may land on the next page: on its confirmation, or on the
// button of the row that has moved up.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("main :is(a, button)")) event.preventDefault();
});

// A form that is sent twice must be the same form, so that it gets the first one's report.
document.addEventListener("submit", ({ target }) => (leaving = target.method === "post"));

addEventListener("pageshow", () => {
  leaving = false;
  // After Back, a picker shows what the page shows, and not what was chosen to leave it.
  for (const form of all("form[data-keep]")) form.reset();
  showSelection();
});

// A report of success is for now, not for a bookmark.
if (byId("report")?.matches(".good")) {
  const url = new URL(source);
  url.searchParams.delete("done");
  history.replaceState(null, "", url);
}

if (byId("pulse")) {
  byId("pulse").hidden = false;
  byId("pulse").addEventListener("click", () => {
    if (changesWait && !paused) refresh(true);
    else paused = !paused;
    showPulse();
  });
}
if (byId("page")) keepFresh();
