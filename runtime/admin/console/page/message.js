// A message as it came in.

import { count } from "./format.js";
import { action, h, toast } from "./ui.js";

const mostCharacters = 200_000;

// jsonToken matches a string, or one of JSON's marks.
const jsonToken = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]/g;

// parseKeepingBodies parses an answer of the API, but leaves the value of each key "body" as text.
// Parsing a body would round its long numbers and reorder its keys.
export function parseKeepingBodies(json) {
  const parts = [];
  let [copied, inBody, depth, previous] = [0, false, 0, ""];
  for (const { 0: token, index } of json.matchAll(jsonToken)) {
    if (!inBody && token === ":" && previous === '"body"') {
      parts.push(json.slice(copied, index + 1));
      [copied, inBody] = [index + 1, true];
    } else if (inBody && depth === 0 && (token === "," || token === "}")) {
      parts.push(JSON.stringify(json.slice(copied, index)));
      [copied, inBody] = [index, false];
    } else if (inBody && (token === "{" || token === "[")) {
      depth++;
    } else if (inBody && (token === "}" || token === "]")) {
      depth--;
    }
    previous = token;
  }
  return JSON.parse(parts.join("") + json.slice(copied));
}

// laidOut returns text indented if it is JSON on one line, and otherwise as it is.
function laidOut(text) {
  if (text.trim().includes("\n") || parsed(text) === undefined) return text;
  return indent(text.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g, "$1"));
}

// parsed returns undefined for text that is not JSON.
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

// readable shows the fields of a JSON object whose values are all strings as a list, and other text as it is.
export function readable(text) {
  const value = parsed(text);
  const isForm = value?.constructor === Object && Object.values(value).every((v) => typeof v === "string");
  return isForm ? definitions(Object.entries(value)) : laidOut(text);
}

// indent lays out compact JSON.
function indent(json) {
  let depth = 0;
  const newline = () => "\n" + "  ".repeat(Math.min(depth, 40));
  return json.replace(jsonToken, (token, at) => {
    switch (token) {
      case "{": case "[":
        depth++;
        return "}]".includes(json[at + 1]) ? token : token + newline();
      case "}": case "]":
        depth--;
        return "{[".includes(json[at - 1]) ? token : newline() + token;
      case ",":
        return token + newline();
      default:
        return token === ":" ? ": " : token;
    }
  });
}

// messageCard shows the message of an entry.
export function messageCard({ message, body_kept: kept }) {
  if (!message) return h("div.card", h("p.muted", "The journal keeps nothing of this message’s content."));
  const headers = Object.entries(message.headers ?? {}).flatMap(([name, values]) => values.map((value) => [name, value]));
  const attributes = Object.entries(message.attributes ?? {}).map(([name, v]) => [name, typeof v === "string" ? v : JSON.stringify(v)]);
  const about = [["Protocol", message.protocol], ["Subject", message.subject], ["Content type", message.content_type]];
  const folded = (noun, pairs) => pairs.length > 0 && h("details", h("summary", count(pairs.length, noun)), definitions(pairs));
  return h("div.card.stack",
    definitions(about.filter(([, value]) => value)),
    kept ? body(message) : h("p.muted", "The journal did not keep the body."),
    folded("header", headers),
    folded("attribute", attributes));
}

const definitions = (pairs) => h("dl", pairs.map(([name, value]) => [h("dt", name), h("dd", value)]));

function body({ body: json, body_text: text, body_base64: binary }) {
  const whole = json ?? text ?? binary;
  if (!whole) return h("p.muted", "The body is empty.");
  const start = whole.slice(0, mostCharacters);
  const isCut = start !== whole;
  const copy = async () => {
    await navigator.clipboard.writeText(whole);
    toast("Copied the body.");
  };
  return [
    binary && h("p.muted", "The body is not text. This is its base64."),
    h("pre", { tabindex: 0, "aria-label": "Body" }, laidOut(start)),
    isCut && h("p.muted", `This is the start of ${count(whole.length, "character")}.`),
    navigator.clipboard && h("div.actions", action("button.small", {}, "Copy the body", copy)),
  ];
}
