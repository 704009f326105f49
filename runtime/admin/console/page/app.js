// Signs in, and shows the view that the address names.
//
// A view is a function of {root, pipeline, params, id, signal}. It fills root and returns
// {refresh, live}: refresh loads its data, and is called again and again if live is set.

import { get, token } from "./api.js";
import { event } from "./event.js";
import { events } from "./events.js";
import { capital } from "./format.js";
import { deadLetters } from "./letters.js";
import { overview } from "./overview.js";
import { review } from "./review.js";
import { empty, fill, h, href } from "./ui.js";

const views = [
  { path: "", title: "Overview", show: overview },
  { path: "events", title: "Events", show: events, showOne: event },
  { path: "dead-letters", title: "Dead letters", show: deadLetters },
  { path: "review", title: "Review", show: review, needs: (p) => p.routes.some((route) => route.review) },
];

const refreshEvery = 2000;
const [main, nav, offline, signOut, relayName] = ["main", "nav", "#offline", "#sign-out", "#relay"].map((s) => document.querySelector(s));

let pipeline;
let visit = new AbortController();

// leave ends the work of the view that is shown, and returns the signal for the next.
function leave() {
  visit.abort();
  visit = new AbortController();
  offline.hidden = true;
  main.ariaBusy = "false";
  return visit.signal;
}

async function navigate() {
  const signal = leave();
  try {
    pipeline ??= await get("v1/pipeline");
    if (signal.aborted) return;
    const shown = open(signal);
    main.ariaBusy = "true";
    await shown?.refresh();
    if (signal.aborted) return;
    main.ariaBusy = "false";
    if (shown?.live) keepFresh(shown.refresh, signal);
  } catch (error) {
    if (signal.aborted) return;
    main.ariaBusy = "false";
    const retry = h("button", { onclick: navigate }, "Try again");
    fill(main, empty(error.status === 403 ? "This relay has no admin token" : "This view could not be loaded", capital(error.message), retry));
  }
}

function open(signal) {
  const [, path, id, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/);
  const offered = views.filter((v) => v.needs?.(pipeline) ?? true);
  const view = offered.find((v) => v.path === path);
  fill(nav, offered.map((v) => h("a", { href: href(v.path), "data-key": v.title, "aria-current": v === view && "page" }, v.title)));
  relayName.textContent = pipeline.name;
  signOut.hidden = !token.get();
  document.title = `${view?.title ?? "Not found"} · ${pipeline.name}`;
  const show = id ? view?.showOne : view?.show;
  if (!show) {
    fill(main, empty("There is no such view", "The link may be for another relay.", h("a", { href: href("") }, "Go to the overview")));
    return undefined;
  }
  const root = h("div.view");
  const params = Object.fromEntries(new URLSearchParams(query));
  const shown = show({ root, pipeline, params, id: decodeURIComponent(id), signal });
  fill(main, root);
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
  return shown;
}

// keepFresh leaves the last data in view while the relay cannot give newer.
async function keepFresh(refresh, signal) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, refreshEvery));
    if (signal.aborted) return;
    if (document.hidden) continue;
    const error = await refresh().then(() => undefined, (failure) => failure);
    if (signal.aborted) return;
    offline.hidden = !error;
    if (error) offline.textContent = `${capital(error.message).replace(/\.?$/, ".")} What you see may be out of date. Trying again…`;
  }
}

function askForToken() {
  const refused = Boolean(token.get());
  leave();
  token.forget();
  pipeline = undefined;
  signOut.hidden = true;
  relayName.textContent = document.title = "Console";
  fill(nav);
  const input = h("input", { id: "token", type: "password", required: true, autocomplete: "current-password" });
  const onsubmit = (submit) => {
    submit.preventDefault();
    token.set(input.value.trim());
    navigate();
  };
  fill(main, h("form.card.sign-in", { onsubmit },
    h("h1", "Sign in"),
    h("p.muted", "Enter the relay’s ", h("code", "server.admin.token"), ". It is kept in this tab until you close it."),
    h("label", { for: "token" }, "Admin token"),
    input,
    refused && h("p.error", { role: "alert" }, "The relay did not accept that token."),
    h("button.primary", "Sign in")));
  input.focus();
}

signOut.addEventListener("click", () => {
  token.forget();
  askForToken();
});
addEventListener("unauthorized", () => {
  // Several requests may be refused at once.
  if (token.get() || !document.getElementById("token")) askForToken();
});
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  navigate();
});
addEventListener("keydown", (key) => {
  const search = document.getElementById("search");
  if (key.key !== "/" || !search || key.target.matches("input, select")) return;
  key.preventDefault();
  search.focus();
});
navigate();
