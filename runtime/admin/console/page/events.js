// The list of events, a page at a time.

import { get, present } from "./api.js";
import { label } from "./format.js";
import { letterActions } from "./letters.js";
import { badge, empty, eventHref, fill, h, heading, href, onChange, table, timeAgo, timeOfDay } from "./ui.js";

const pageSize = 50;
const statuses = ["delivered", "accepted", "held", "dead_lettered", "failed", "filtered", "duplicate", "refused"];
const periods = [["15m", "Last 15 minutes"], ["1h", "Last hour"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"]];

// These filters have no control of their own, and come from links.
const linked = { open: "Open dead letters", route: "Route", reason: "Reason", cause: "Cause", until: "Until" };

export function events({ root, pipeline, params }) {
  const { cursor, live, ...rest } = params;
  const filter = present(rest);
  const following = live !== "off" && !cursor;
  const changed = (change) => href("events", { ...filter, live, ...change });
  const go = (change) => location.assign(changed(change));

  function select(name, title, any, options) {
    const known = !filter[name] || options.some(([value]) => value === filter[name]);
    const all = [["", any], ...options, ...(known ? [] : [[filter[name], filter[name]]])];
    return h("select", { "aria-label": title, "data-key": name, onchange: (e) => go({ [name]: e.target.value }) },
      all.map(([value, text]) => h("option", { value, selected: value === (filter[name] ?? "") }, text)));
  }
  const named = (parts) => parts.map(({ name }) => [name, name]);
  const chips = Object.keys(linked).filter((name) => filter[name]).map((name) =>
    h("a.chip", { href: changed({ [name]: "" }), title: "Remove this filter" }, h("span", linked[name], name !== "open" && `: ${filter[name]}`), "×"));
  const follow = h("label.switch",
    h("input", { type: "checkbox", checked: following, "data-key": "live", onchange: (e) => go({ live: e.target.checked ? "" : "off" }) }),
    "Follow live");
  const body = h("div.stack");
  fill(root,
    heading("Events", "", filter.open && letterActions({ filter }, "all", refresh), follow),
    searchForm(),
    h("div.filters",
      select("status", "Status", "Any status", statuses.map((status) => [status, label(status)])),
      select("source", "Source", "Any source", named(pipeline.sources)),
      select("destination", "Destination", "Any destination", named(pipeline.destinations)),
      select("since", "Period", "Any time", periods),
      h("input", { "aria-label": "Customer’s key", placeholder: "Customer’s key", value: filter.key, "data-key": "key", onchange: (e) => go({ key: e.target.value.trim() }) })),
    chips.length > 0 && h("div.chips", chips),
    body);

  const draw = onChange((page) => fill(body,
    page.events?.length ? eventTable(page.events) : nothing(cursor || Object.keys(filter).length > 0),
    h("div.pager",
      cursor && h("a.button", { href: changed({}), "data-key": "newest" }, "← Newest"),
      page.cursor && h("a.button.older", { href: changed({ cursor: page.cursor }), "data-key": "older" }, "Older →"))));
  async function refresh() {
    draw(await get("v1/events", { ...filter, cursor, limit: pageSize }));
  }
  return { refresh, live: following };
}

// searchForm opens the event with the id that is entered.
export function searchForm() {
  const input = h("input", { id: "search", type: "search", "aria-label": "Event id", placeholder: "Find an event by its id", required: true, autocomplete: "off", spellcheck: "false" });
  const onsubmit = (submit) => {
    submit.preventDefault();
    location.assign(eventHref(input.value.trim()));
  };
  return h("form.search", { role: "search", onsubmit }, input, h("button", "Find"));
}

function eventTable(all) {
  const element = table(["Event", "Status", "Source", "Received"], all.map((e) => [
    h("a.id", { href: eventHref(e.id), "data-key": `${e.id} ${e.received_at}` }, e.id),
    [badge(e.status), e.error && h("p.muted.clamp", e.error)],
    e.source,
    [timeOfDay(e.received_at), h("span.muted.age", timeAgo(e.received_at))],
  ]));
  element.classList.add("events");
  return element;
}

function nothing(filtered) {
  if (filtered) return empty("No events match", "The journal has none that fit these filters.", h("a", { href: href("events") }, "Clear the filters"));
  return empty("No events yet", "Send a message to one of the relay’s sources, and it will appear here.");
}
