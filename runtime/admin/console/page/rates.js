// Rates, from the growth of the relay's counters.

import { request } from "./api.js";

const windowMillis = 30_000;
const samples = [];

// counters reads the metrics into totals by names such as "in", "in:hooks" and "failed:ledger".
function counters(text) {
  const totals = new Map();
  const series = /^hikyaku_(messages_received|delivery_attempts)_total\{(.*)\} (\S+)$/gm;
  for (const [, metric, labels, value] of text.matchAll(series)) {
    const name = labels.match(/(?:source|destination)="([^"]*)"/)[1];
    const sent = labels.includes('outcome="ok"') ? "out" : "failed";
    const kind = metric === "messages_received" ? "in" : sent;
    for (const key of [kind, `${kind}:${name}`]) totals.set(key, (totals.get(key) ?? 0) + Number(value));
  }
  return totals;
}

// sampleRates returns a function from a counter's name to its growth in a second, which is
// undefined until there are two samples. It returns undefined if the relay has no metrics.
export async function sampleRates() {
  let text;
  try {
    text = await request("metrics");
  } catch (error) {
    if (error.status === 404) return undefined;
    throw error;
  }
  const last = { at: performance.now(), totals: counters(text) };
  const restarted = samples.at(-1)?.totals.get("in") > last.totals.get("in");
  while (samples.length && (restarted || last.at - samples[0].at > windowMillis)) samples.shift();
  samples.push(last);
  const first = samples[0];
  const seconds = (last.at - first.at) / 1000;
  return (name) => seconds < 1 ? undefined : Math.max(0, (last.totals.get(name) ?? 0) - (first.totals.get(name) ?? 0)) / seconds;
}
