// The server's HTTP API. Paths are relative, so the page also works behind a proxy's prefix.

// Session storage ends with the tab, and no other site can read it or have it sent.
const TOKEN = "topictree-token";

export class Refusal extends Error {
  constructor(status, sentence) {
    super(sentence);
    this.status = status;
  }
}

export function keepToken(token) {
  if (token) sessionStorage.setItem(TOKEN, token);
  else sessionStorage.removeItem(TOKEN);
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/** The reply as JSON, or a Refusal with the server's own sentence. */
export async function request(method, path, body, token = sessionStorage.getItem(TOKEN)) {
  const headers = {};
  // A header holds bytes, and the server reads them as UTF-8.
  if (token)
    headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  if (body) headers["Content-Type"] = "application/json";
  const options = { method, headers, body: JSON.stringify(body), cache: "no-store" };
  const response = await fetch(path, options).catch(() => {
    throw new Refusal(0, "The server cannot be reached.");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `The server answered ${response.status}.`);
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return request("GET", given.length ? `${path}?${new URLSearchParams(given)}` : path);
}

export async function getAll(path) {
  const items = [];
  for (let offset = 0; offset !== null;) {
    const page = await get(path, { limit: 1000, offset });
    items.push(...page.items);
    offset = page.next_offset;
  }
  return items;
}

export function treePath(tree, ...parts) {
  return ["v1/trees", ...[tree, ...parts].map(encodeURIComponent)].join("/");
}

export function adminPath(tree, ...parts) {
  return treePath(tree, ...parts).replace("v1/", "v1/admin/");
}
