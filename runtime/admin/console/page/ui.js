// The parts that views are made of. Strings become text nodes, and never markup.

import { withQuery } from "./api.js";
import { ago, capital, clock, fullTime, label, tone } from "./format.js";

const shown = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// h makes an element from "tag.class.class", optional attributes and children. An attribute that is a function is a listener.
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key.slice("on".length), value);
    else if (value !== undefined && value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...shown(children));
  return element;
}

// fill replaces the children of parent. The keyboard's focus moves to the new element with the same data-key.
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...shown(children));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

// onChange wraps draw so that it runs only for new data, which leaves selected text alone.
export function onChange(draw) {
  let last;
  return (data) => {
    const text = JSON.stringify([data]);
    if (text !== last) draw(data);
    last = text;
  };
}

export const href = (view, params) => withQuery(`#/${view}`, params);

export const eventHref = (id) => `#/events/${encodeURIComponent(id)}`;

export const badge = (status) => h(`span.badge.${tone(status)}`, label(status));

export const timeAgo = (at) => h("time.ago", { datetime: at, title: fullTime(at) }, ago(at));

export const timeOfDay = (at) => h("time", { datetime: at, title: fullTime(at) }, clock(at));

setInterval(() => {
  for (const time of document.querySelectorAll("time.ago")) time.textContent = ago(time.dateTime);
}, 5000);

export const heading = (title, lead, ...actions) =>
  h("div.heading", h("div", h("h1", title), lead && h("p.muted", lead)), h("div.actions", actions));

export const empty = (title, text, ...more) => h("div.card.empty", h("h2", title), h("p.muted", text), more);

// table has a column for each name. On a phone its rows become cards, in which each cell shows its name.
export function table(names, rows) {
  const cells = (row) => row.map((cell, i) => h("td", { "data-name": names[i] }, cell));
  return h("div.card.flush", h("table",
    h("thead", h("tr", names.map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", rows.map((row) => h("tr", cells(row))))));
}

let toastTimer;

// toast says how an action ended.
export function toast(text, failed = false) {
  const place = document.getElementById("toast");
  fill(place, h(failed ? "p.failed" : "p", capital(text)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(place), failed ? 15_000 : 6000);
}

// action returns a button that ignores presses while run is at work, and shows its error.
export function action(name, attributes, text, run) {
  const button = h(name, { type: "button", ...attributes, onclick: press }, text);
  async function press() {
    if (button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    try {
      await run();
    } catch (error) {
      toast(error.message, true);
    }
    button.ariaBusy = "false";
  }
  return button;
}

// confirmed asks a question, and resolves to whether the answer was yes.
export function confirmed({ title, text, yes, danger }) {
  const dialog = h("dialog", { "aria-labelledby": "question" },
    h("h2", { id: "question" }, title),
    h("p.muted", text),
    h("div.actions",
      h("button", { onclick: () => dialog.close() }, "Cancel"),
      h(danger ? "button.danger" : "button.primary", { onclick: () => dialog.close("yes") }, yes)));
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}
