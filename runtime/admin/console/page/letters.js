// Open dead letters, in groups that share a cause.

import { get, post, present } from "./api.js";
import { ago, count, number } from "./format.js";
import { action, confirmed, empty, fill, h, heading, href, onChange, timeAgo, toast } from "./ui.js";

// reasons says in words why a message became a dead letter.
export const reasons = {
  delivery: "Could not be delivered",
  transform: "A transform failed",
  schema: "Did not match the schema",
  no_route: "Could not be routed",
  too_large: "Too large",
  shutdown: "Not routed before shutdown",
};

export function deadLetters({ root }) {
  const [lead, body] = [h("span"), h("div.stack")];
  fill(root, heading("Dead letters", lead), body);
  const draw = onChange((groups) => {
    const total = groups.reduce((n, group) => n + group.count, 0);
    lead.textContent = total ? `${number(total)} open. Each stays here until a resend succeeds or you discard it.` : "";
    const places = Map.groupBy(groups.toSorted((a, b) => b.count - a.count), (g) => g.destination ? `To ${g.destination}` : `In route ${g.route || "(none)"}`);
    fill(body, total === 0
      ? empty("No open dead letters", "A message that cannot be delivered will wait here, with the cause.")
      : [...places].map(([place, some]) => h("section", h("h2.place", place), h("div.card.flush", some.map((g) => groupRow(g, refresh))))));
  });
  const refresh = async () => draw((await get("v1/dead-letters")).groups ?? []);
  return { refresh, live: true };
}

function groupRow({ destination, route, reason, cause, count: letters, oldest, newest }, refresh) {
  const filter = present({ destination, route, reason, cause });
  const link = href("events", { ...filter, open: "true" });
  const why = reasons[reason] ?? reason;
  return h("div.group",
    h("strong.count", number(letters)),
    h("div.what",
      h("a.clamp", { href: link, "data-key": link }, cause || why),
      h("p.muted", why, route && ` · route ${route}`, " · ", ago(oldest) !== ago(newest) && ["first ", timeAgo(oldest), ", last "], timeAgo(newest))),
    h("div.actions", letterActions({ filter }, link, refresh)));
}

// letterActions returns the buttons that resend and discard the open letters of a selection: {ids} or {filter}.
// Each shows the count first.
export function letterActions(selection, key, refresh) {
  const button = (name, verb, text, done) => action(name, { "data-key": `${verb} ${key}` }, verb, async () => {
    const path = `v1/events/${verb.toLowerCase()}`;
    const { matched } = await post(path, { ...selection, dry_run: true });
    if (!matched) {
      toast("There is no open dead letter here any more.");
    } else if (await confirmed({ title: `${verb} ${count(matched, "dead letter")}?`, text, yes: verb, danger: verb === "Discard" })) {
      toast(done(await post(path, selection)));
    }
    await refresh();
  });
  return [
    button("button.primary", "Resend", "Each goes only where it failed, with the idempotency key that it had.", (r) => `Resending ${count(r.queued, "dead letter")}.`),
    button("button", "Discard", "They are closed without being sent. The events stay in the journal.", (r) => `Discarded ${count(r.discarded, "dead letter")}.`),
  ];
}
