// Keeps a page up to date in place. Every page works without this script, but for that.
"use strict";

const INTERVAL_MS = 2000;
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

function showTrouble(text) {
  byId("trouble").hidden = !text;
  byId("trouble").textContent = text && `${text} What you see may be out of date. Trying again…`;
}

let paused = false;
let pressing = false;
let wouldLoseTicks = false;

// Nothing may move under selected text, or under a button that is being pressed.
function isHeld() {
  const selection = getSelection();
  return paused || pressing || (!selection.isCollapsed && selection.containsNode(byId("page"), true));
}

function showPulse() {
  const working = isHeld() || wouldLoseTicks ? "Paused" : "Live";
  const state = byId("trouble").hidden ? working : "Offline";
  byId("pulse").textContent = byId("pulse").dataset.state = state;
}

async function refresh() {
  let response, fresh;
  try {
    response = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return showTrouble("The console does not answer.");
  }
  if (response.status === 401) return location.reload();
  const page = fresh.getElementById("page");
  if (!page) return showTrouble("The console does not answer.");
  if (page.hasAttribute("data-failed") && !byId("page").hasAttribute("data-failed")) {
    return showTrouble("The store does not answer.");
  }
  showTrouble("");
  // On a busy system, new arrivals would push a ticked row off the page.
  const ticked = all("input[form=selection]:checked");
  wouldLoseTicks = ticked.some((box) => !fresh.getElementById(box.closest("[id]").id));
  if (isHeld() || wouldLoseTicks) return;
  document.title = fresh.title;
  morph(byId("sections"), fresh.getElementById("sections"));
  morph(byId("page"), page);
  showSelection();
}

async function keepFresh() {
  for (;;) {
    showPulse();
    await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
    if (!document.hidden && !isHeld()) await refresh();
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
  if (target.matches(".picker select")) target.form.requestSubmit();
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
      part.toggleAttribute("data-lit", rowsOf(part).some((row) => rows.has(row)));
    }
  });
}

for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu"]) {
  document.addEventListener(type, () => (pressing = type === "pointerdown"));
}

// The report of an action is for this operator, not for whoever is sent the URL.
if (byId("report")) {
  const url = new URL(location.href);
  url.searchParams.delete("done");
  history.replaceState(null, "", url);
}

addEventListener("pageshow", showSelection);
if (byId("pulse")) {
  byId("pulse").hidden = false;
  byId("pulse").addEventListener("click", () => {
    paused = !paused;
    showPulse();
  });
  keepFresh();
}
