// The pipeline as a picture, with what flows through it and what waits.

import { get, post, withQuery } from "./api.js";
import { count, list, number, rate, span } from "./format.js";
import { sampleRates } from "./rates.js";
import { action, badge, confirmed, fill, h, heading, href, onChange, table, toast } from "./ui.js";

const mostKeys = 100;

export function overview({ root, pipeline, signal }) {
  const summary = h("span");
  const tiles = h("div.tiles");
  const keys = h("section");
  const nodes = new Map();
  const node = (kind, name) => nodes.get(`${kind}:${name}`);
  const column = (title, kind, parts) => h("section.column", h("h2.caption", title), h("div.nodes", parts.map(({ name }) => {
    nodes.set(`${kind}:${name}`, h(`div.card.node.${kind}`));
    return node(kind, name);
  })));
  const picture = h("div.pipeline",
    column("Sources", "source", pipeline.sources),
    column("Routes", "route", pipeline.routes),
    column("Destinations", "destination", pipeline.destinations));
  for (const route of pipeline.routes) {
    fill(node("route", route.name),
      h("div.title", h("strong", route.name), route.router && h("span.muted", `${route.router} router`)),
      h("p.muted.ends", `From ${list(route.from)}`, route.to && ` to ${list(route.to)}`));
  }
  connect(picture, signal, pipeline.routes.flatMap((route) => [
    ...route.from.map((name) => [node("source", name), node("route", route.name)]),
    ...(route.to ?? []).map((name) => [node("route", route.name), node("destination", name)]),
  ]));
  fill(root, heading("Overview", summary), tiles, picture, keys);

  const drawKeys = onChange((rows) => fill(keys, rows.length > 0 && keyTable(rows, refresh)));
  const drawDestination = new Map(pipeline.destinations.map((d) => [d.name, destinationCard(node("destination", d.name), d, refresh)]));

  const letters = letterCount();

  async function refresh() {
    const counted = letters.update();
    const [{ destinations }, state, rates] = await Promise.all([get("v1/destinations"), get("debug/state"), sampleRates()]);
    const rateOf = rates ?? (() => undefined);
    summary.textContent = summarise(destinations, state.sources ?? {}) + (rates ? "" : " Rates are not shown, since metrics are off.");
    for (const source of pipeline.sources) {
      const health = state.sources?.[source.name] ?? "ok";
      fill(node("source", source.name),
        h("div.title", h("a", { href: href("events", { source: source.name }), "data-key": source.name }, source.name), h("span.muted", source.type)),
        h("p.facts", fact(rate(rateOf(`in:${source.name}`)), "received")),
        health !== "ok" && h("p.error", health));
    }
    for (const d of destinations) drawDestination.get(d.name)?.(d, rateOf);
    drawKeys(destinations.flatMap((d) => (d.keys ?? []).map((key) => ({ ...key, name: d.name }))));
    await counted;
    const [waiting, open] = [sum(destinations, "backlog"), letters.open];
    const oldest = Math.max(0, ...destinations.map((d) => d.oldest_wait_seconds ?? 0));
    fill(tiles,
      tile("Received", rate(rateOf("in")), "from all sources"),
      tile("Sent", rate(rateOf("out")), rateOf("failed") > 0 ? h("span.error", `${rate(rateOf("failed"))} failed`) : "to all destinations"),
      tile("Waiting", number(waiting), oldest >= 1 ? `the oldest for ${span(oldest)}` : "no long waits"),
      tile("Dead letters", open === undefined ? "–" : number(open), open === undefined
        ? "waiting for the journal"
        : open ? h("a", { href: href("dead-letters"), "data-key": "letters" }, "Resend or discard") : "none open"));
  }
  return { refresh, live: true };
}

// letterCount keeps the number of open dead letters. Its update waits only briefly,
// so a journal that is slow or down does not hold up the rest of the view.
function letterCount() {
  let asking;
  const letters = {
    open: undefined,
    update() {
      asking ??= get("v1/dead-letters").then(({ groups }) => sum(groups, "count"), () => undefined).then((open) => {
        letters.open = open;
        asking = undefined;
      });
      return Promise.race([asking, new Promise((resolve) => setTimeout(resolve, 500))]);
    },
  };
  return letters;
}

const sum = (items, field) => items.reduce((total, item) => total + (item[field] ?? 0), 0);

const tile = (name, value, note) => h("div.card.tile", h("span.muted", name), h("strong", value), h("span.muted", note));

const fact = (value, name) => h("span", h("b", value), " ", name);

function summarise(destinations, sources) {
  const names = (state) => destinations.filter((d) => d.state === state).map((d) => d.name);
  const failing = [...Object.keys(sources).filter((name) => sources[name] !== "ok"), ...names("failing")];
  const are = (some, state) => some.length > 0 && `${list(some)} ${some.length === 1 ? "is" : "are"} ${state}.`;
  const keys = destinations.flatMap((d) => d.keys ?? []).length;
  const troubles = [are(failing, "failing"), are(names("paused"), "paused"), keys > 0 && `${count(keys, "key")} ${keys === 1 ? "is" : "are"} failing or paused.`];
  return troubles.filter(Boolean).join(" ") || "All sources and destinations are healthy.";
}

// destinationCard returns the function that draws a destination's state in card.
function destinationCard(card, { name, type, fallback }, refresh) {
  const [controls, facts, error] = [h("span.controls"), h("p.facts"), h("p.error.clamp")];
  fill(card,
    h("div.title", h("a", { href: href("events", { destination: name }) }, name), h("span.muted", type), controls),
    facts, error, fallback && h("p.muted", `Falls back to ${list(fallback)}`));
  const drawState = onChange((state) => fill(controls, badge(state), pauseButton({ name, state }, refresh)));
  const drawError = onChange((text) => fill(error, text));
  return (d, rateOf) => {
    card.dataset.state = d.state;
    drawState(d.state);
    drawError(d.state === "failing" && d.error);
    fill(facts,
      fact(rate(rateOf(`out:${name}`)), "sent"),
      rateOf(`failed:${name}`) > 0 && fact(rate(rateOf(`failed:${name}`)), "failed"),
      d.backlog > 0 && fact(number(d.backlog), "waiting"),
      d.oldest_wait_seconds >= 1 && fact(span(d.oldest_wait_seconds), "oldest wait"));
  };
}

function pauseButton({ name, key, state }, refresh) {
  const what = key ? `${key} of ${name}` : name;
  const pausing = state !== "paused";
  const verb = pausing ? "Pause" : "Resume";
  return action("button.small", { "data-key": `pause ${what}`, "aria-label": `${verb} ${what}` }, verb, async () => {
    const text = "Nothing is sent to it until you resume it. Its messages wait in order. A sender who waits for delivery gets 503, unless the relay has a disk buffer.";
    if (pausing && !await confirmed({ title: `Pause ${what}?`, text, yes: verb })) return;
    const { paused_keys: left } = await post(withQuery(`v1/destinations/${encodeURIComponent(name)}/${verb.toLowerCase()}`, { key }));
    toast(!pausing && left ? `Resumed ${what}, except for ${count(left.length, "paused key")}.` : `${verb}d ${what}.`);
    await refresh();
  });
}

function keyTable(keys, refresh) {
  const rows = keys.toSorted((a, b) => b.backlog - a.backlog).slice(0, mostKeys).map((k) => [
    h("a.id", { href: href("events", { destination: k.name, key: k.key }), "data-key": `${k.name} ${k.key}` }, k.key),
    k.name,
    [badge(k.state), k.error && h("p.muted.clamp", k.error)],
    number(k.backlog ?? 0),
    k.oldest_wait_seconds >= 1 ? span(k.oldest_wait_seconds) : "–",
    pauseButton(k, refresh),
  ]);
  return [
    h("h2.caption", "Keys that are failing or paused"),
    table(["Key", "Destination", "State", "Waiting", "Oldest wait", ""], rows),
    keys.length > mostKeys && h("p.muted", `These ${mostKeys} have the largest backlogs, of ${number(keys.length)}.`),
  ];
}

// connect draws a curve for each pair of cards, and again whenever the layout changes.
function connect(picture, signal, pairs) {
  const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [drawing, path] = [svg("svg"), svg("path")];
  drawing.ariaHidden = "true";
  drawing.append(path);
  picture.prepend(drawing);
  const observer = new ResizeObserver(() => {
    const origin = picture.getBoundingClientRect();
    const curves = pairs.map((pair) => {
      const [from, to] = pair.map((card) => card.getBoundingClientRect());
      const [x1, x2] = [from.right - origin.left, to.left - origin.left];
      const [y1, y2] = [from, to].map((box) => box.top + box.height / 2 - origin.top);
      const middle = (x1 + x2) / 2;
      return `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2 - 6} ${y2}h5m-5 -4l5 4l-5 4`;
    });
    path.setAttribute("d", curves.join(""));
  });
  for (const element of [picture, ...picture.querySelectorAll(".node")]) observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}
