// Numbers, times and statuses in words.

export const number = (n) => n.toLocaleString("en");

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const list = (names) => new Intl.ListFormat("en").format(names);

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// span gives a length of time, in at most two units.
export function span(seconds) {
  if (seconds < 0.001) return "<1 ms";
  if (seconds < 1) return `${Math.floor(seconds * 1000)} ms`;
  if (seconds < 10) return `${+seconds.toFixed(1)} s`;
  const [s, min, h, d] = [seconds % 60, (seconds / 60) % 60, (seconds / 3600) % 24, seconds / 86400].map(Math.floor);
  if (d) return h ? `${d} d ${h} h` : `${d} d`;
  if (h) return min ? `${h} h ${min} min` : `${h} h`;
  return min ? `${min} min` : `${s} s`;
}

export function ago(at) {
  const seconds = (Date.now() - new Date(at)) / 1000;
  return seconds < 10 ? "just now" : `${span(seconds)} ago`;
}

// clock gives the local time of day, with the date unless that is today.
export function clock(at) {
  const date = new Date(at);
  const time = date.toLocaleTimeString("en-GB");
  if (date.toDateString() === new Date().toDateString()) return time;
  return `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short" })}, ${time}`;
}

export const fullTime = (at) => new Date(at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" });

export function rate(perSecond) {
  if (perSecond === undefined) return "–";
  return `${number(perSecond < 10 ? Number(perSecond.toPrecision(2)) : Math.round(perSecond))}/s`;
}

// statuses has the label and the tone of each status that needs either.
const statuses = {
  ok: ["Healthy", "good"],
  delivered: ["Delivered", "good"],
  resent: ["Resent", "good"],
  accepted: ["Under way", "busy"],
  resending: ["Resending", "busy"],
  held: ["Held", "warn"],
  paused: ["Paused", "warn"],
  failing: ["Failing", "bad"],
  failed: ["Failed", "bad"],
  dead_lettered: ["Dead letter", "bad"],
  refused: ["Refused", "warn"],
  dropped: ["Dropped", "warn"],
};

export const label = (status) => statuses[status]?.[0] ?? capital(status.replaceAll("_", " "));

export const tone = (status) => statuses[status]?.[1] ?? "plain";
