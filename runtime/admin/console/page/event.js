// One event: what came in, and a timeline of what became of it.

import { request } from "./api.js";
import { searchForm } from "./events.js";
import { capital, count, fullTime, list, span, tone } from "./format.js";
import { letterActions, reasons } from "./letters.js";
import { messageCard, parseKeepingBodies } from "./message.js";
import { badge, empty, fill, h, href, onChange, timeAgo } from "./ui.js";

// lastAttempts is how many of a long series are shown unfolded.
const lastAttempts = 4;

export function event({ root, id }) {
  const [top, body] = [h("div.heading"), h("div.stack")];
  fill(root, h("div.heading", h("a", { href: href("events") }, "← All events"), searchForm()), top, body);
  // Each arrival keeps its elements, so what the reader has unfolded stays so.
  const arrivals = new Map();
  const layOut = onChange((times) => fill(body, times.map((at, i) => [
    i > 0 && h("div.title.other", h("h2", "Also arrived with this id"), h("span.muted", fullTime(at))),
    arrivals.get(at).element,
  ])));
  const draw = onChange((newest) => {
    // The arrival that was routed says more than its duplicates, so it comes first.
    const isDuplicate = (entry) => entry.status === "duplicate";
    const all = newest ? [newest, ...newest.earlier ?? []].toSorted((a, b) => isDuplicate(a) - isDuplicate(b)) : [];
    const [main] = all;
    for (const entry of all) {
      if (!arrivals.has(entry.received_at)) arrivals.set(entry.received_at, arrival(entry));
      arrivals.get(entry.received_at).draw(entry);
    }
    layOut(all.map((entry) => entry.received_at));
    const open = all.some((entry) => entry.deliveries.some((d) => d.open));
    fill(top, !main ? notFound(id) : [
      h("div",
        h("div.title", h("h1.id", id), badge(main.status)),
        h("p.muted", "Received ", timeAgo(main.received_at), ` · ${fullTime(main.received_at)}`, all.length > 1 && ` · ${count(all.length - 1, "other arrival")} below`)),
      h("div.actions", open && letterActions({ ids: [id] }, "event", refresh)),
    ]);
  });
  async function refresh() {
    try {
      draw(parseKeepingBodies(await request(`v1/events/${encodeURIComponent(id)}`)));
    } catch (error) {
      if (error.status !== 404) throw error;
      draw(undefined);
    }
  }
  return { refresh, live: true };
}

const notFound = (id) => empty("No event has this id",
  "The id must match exactly. The event may be older than the journal keeps, or may not have arrived yet.", h("code", id));

function arrival(first) {
  const steps = h("ol.card.timeline");
  const element = h("div.split",
    h("section", h("h2.caption", "What happened"), steps),
    h("section", h("h2.caption", "What came in"), messageCard(first)));
  return { element, draw: onChange((entry) => fill(steps, timeline(entry))) };
}

const step = (status, title, ...more) => h(`li.${tone(status)}`, h("div.title", title), more);

const note = (...text) => h("p.muted", text);

function timeline(entry) {
  const received = new Date(entry.received_at);
  const start = [h("span", "Came in at ", h("b", entry.source)), h("span.when", received.toLocaleTimeString("en-GB"))];
  const routes = new Map((entry.routes ?? []).map((route) => [route.route, route]));
  const deliveries = Map.groupBy(entry.deliveries, (d) => d.route);
  return [
    step("accepted", start),
    entry.status === "refused" && step("refused", h("b", "Refused"), note(entry.error)),
    entry.status === "duplicate" && step("duplicate", h("b", "Dropped as a duplicate"), note("The source had already seen it, so it was not routed.")),
    [...new Set([...routes.keys(), ...deliveries.keys()])].map((name) => [
      routes.has(name) && routeStep(routes.get(name), deliveries.has(name)),
      deliveries.get(name)?.map((d) => deliveryStep(d, received)),
    ]),
    entry.resends?.map(resendStep),
    entry.more_deliveries && step("", note("It has more deliveries than can be shown.")),
  ];
}

function routeStep({ route, filtered, filter_error: error, decision, parts }, hasDeliveries) {
  const did = (text) => h("span", "Route ", h("b", route), " ", text);
  if (filtered) return step("filtered", did("filtered it out"), error && note(`The filter could not be evaluated: ${error}`));
  const picked = decision?.destinations?.length ? `picked ${list(decision.destinations)}` : hasDeliveries ? "took it" : "sent it nowhere";
  return step("accepted", did(parts ? `split it into ${count(parts, "part")}` : picked), decision && decisionNotes(decision));
}

function decisionNotes({ router, model, confidence, reason, low_confidence: unsure, cached, router_hops: passed = [] }) {
  const facts = [model, confidence && `${Math.round(confidence * 100)}% confident`, unsure && "unsure", cached && "from the cache"].filter(Boolean);
  if (router === "static" && passed.length === 0) return [];
  return [
    passed.map((why) => note(`Passed on by ${why}`)),
    note(`Decided by the ${router} router`, facts.length > 0 && ` (${facts.join(", ")})`, reason && `: ${reason}`),
  ];
}

// outcomes explains the statuses of a delivery that do not explain themselves.
const outcomes = {
  held: "It waits until the destination takes messages again.",
  filtered: "A filter dropped it.",
  dropped: "It failed, and the destination is not required.",
  discarded: "Its dead letter was discarded.",
  resent: "Its dead letter was sent another way.",
};

function deliveryStep(d, received) {
  const status = d.resending ? "resending" : d.status;
  const attempts = d.attempts.map((a) => attemptRow(a, received));
  const older = attempts.splice(0, Math.max(0, attempts.length - lastAttempts));
  const where = d.destination ? h("span", "To ", h("b", d.destination)) : h("span", "In route ", h("b", d.route || "(none)"));
  const repeated = d.attempts.length > 0 && d.reason === "delivery";
  return step(status, [where, d.key && h("code", d.key), badge(status)],
    d.part && note("Part ", h("code", d.part)),
    d.paused_by && note(`Its ${d.paused_by} is paused.`),
    (d.open || outcomes[d.status]) && note(d.open ? `${reasons[d.reason] ?? capital(d.reason)}.` : outcomes[d.status]),
    d.error && !repeated && d.error !== d.attempts.at(-1)?.error && h("p.error", d.error),
    older.length > 0 && h("details", h("summary", count(older.length, "earlier attempt")), older),
    attempts);
}

// resendStep shows a resend that is not over, or that could not be made.
function resendStep({ status, destination, route, key, part, error }) {
  const shown = status === "queued" ? "resending" : status;
  const way = destination ? ["to ", h("b", destination)] : route ? ["through route ", h("b", route)] : "through the routes";
  return step(shown, [h("span", "Resend ", way), key && h("code", key), badge(shown)],
    part && note("Part ", h("code", part)),
    status === "paused" && note("It is queued, and waits for the pause to end."),
    error && h("p.error", error));
}

function attemptRow({ at, endpoint, status, error, duration_ms: took, answer }, received) {
  const result = status ? `Answered ${status}` : error ? "Failed" : "Sent";
  return h(`div.attempt.${error ? "bad" : "good"}`,
    h("div.title",
      h("b", result),
      h("span.muted", endpoint && `via ${endpoint}, `, `in ${span(took / 1000)}`),
      h("time.when", { datetime: at, title: `${fullTime(at)}, counted from when it came in` }, `+${span(Math.max(0.001, (new Date(at) - received) / 1000))}`)),
    error && !(status >= 300) && h("p.error", error),
    answer && h("pre", { tabindex: 0, "aria-label": "Answer" }, answer));
}
