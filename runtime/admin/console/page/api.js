// The admin API. The token is kept for this tab alone, and is sent only as a header.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

// An APIError has the status 0 if the relay did not answer.
export class APIError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const patience = 30_000;

// request returns the text of a successful answer. Paths are relative, so a proxy may add a prefix.
export async function request(path, init = {}) {
  const headers = { ...init.headers };
  if (token.get()) {
    // A header holds bytes, so a token outside ASCII goes as its UTF-8.
    headers.Authorization = "Bearer " + String.fromCharCode(...new TextEncoder().encode(token.get()));
  }
  let response, text;
  try {
    response = await fetch(path, { ...init, headers, signal: AbortSignal.timeout(patience) });
    text = await response.text();
  } catch {
    throw new APIError(0, "The relay does not answer.");
  }
  if (response.ok) return text;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const explained = response.headers.get("Content-Type") === "application/json";
  throw new APIError(response.status, explained ? JSON.parse(text).error : `The answer was HTTP ${response.status}.`);
}

// present returns params without those that are empty.
export const present = (params) => Object.fromEntries(Object.entries(params).filter(([, value]) => value));

// withQuery adds the params that are not empty to a path.
export function withQuery(path, params = {}) {
  const query = new URLSearchParams(present(params)).toString();
  return query ? `${path}?${query}` : path;
}

export const get = async (path, params) => JSON.parse(await request(withQuery(path, params)));

export async function post(path, body = {}) {
  return JSON.parse(await request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }));
}
