// Decisions of which a model was unsure, for a person to settle.

import { get, post } from "./api.js";
import { capital, count, list } from "./format.js";
import { readable } from "./message.js";
import { action, empty, eventHref, fill, h, heading, timeAgo, toast } from "./ui.js";

export function review({ root, pipeline }) {
  const [lead, body] = [h("span"), h("div.stack")];
  fill(root, heading("Review", lead), body);
  async function refresh() {
    const { total, decisions } = await get("v1/review");
    const some = total > decisions.length ? `, of which these are the newest ${decisions.length}` : "";
    lead.textContent = total ? `${count(total, "unsure decision")}${some}. Your choice is kept as a correction, and the message is sent there.` : "";
    fill(body, total
      ? decisions.map((d, place) => card(d, place, pipeline.routes.find((route) => route.name === d.route), refresh))
      : empty("Nothing to review", "When a model is unsure where a message belongs, you can settle it here."));
  }
  return { refresh, live: false };
}

function card(decision, place, route, refresh) {
  const passed = decision.passed?.findLast((p) => p.router === "ai" && p.answers);
  const { answers, why } = decision.router === "ai" ? { answers: decision.decision, why: decision.why } : passed;
  const odds = new Map(answers.map((a) => [a.candidate, a.p]));
  const names = (route?.to ?? []).toSorted((a, b) => (odds.get(b) ?? -1) - (odds.get(a) ?? -1));
  const went = decision.delivered_to;
  const choice = (name, rank) => action("button", { "data-key": `${place} ${rank}` },
    [went.includes(name) ? `Keep in ${name}` : name, odds.has(name) && h("span.muted", `${Math.round(odds.get(name) * 100)}%`)],
    async () => {
      await settle(decision, name);
      await refresh();
    });
  return h("article.card.decision",
    h("div.title", h("a.id", { href: eventHref(decision.msg_id) }, decision.msg_id), h("span.muted", `route ${decision.route} · `, timeAgo(decision.at))),
    decision.state ? h("blockquote", { tabindex: 0 }, readable(decision.state)) : h("p.muted", "The history keeps no text of this message. Open the event to read it."),
    h("p.muted", went.length ? `It went to ${list(went)}. ` : "It was not delivered. ", why && `The model was unsure: ${why}.`),
    h("div.actions", { role: "group", "aria-label": "Where it belongs" }, h("strong", "Belongs in"), names.map(choice)));
}

async function settle({ msg_id: id, route, delivered_to: went }, name) {
  await post("v1/feedback", { msg_id: id, correct: [name], source: "console" });
  if (went.includes(name)) return toast(`Kept in ${name}.`);
  try {
    // Without the route, a dead letter of another route would be sent there too.
    const { queued } = await post("v1/events/resend", { ids: [id], filter: { route }, to: name });
    return queued ? toast(`Corrected, and sending to ${name}.`) : toast("Corrected, but not sent: the journal has no finished entry of it with a body.", true);
  } catch (error) {
    return toast(`Corrected, but not sent. ${capital(error.message)}`, true);
  }
}
