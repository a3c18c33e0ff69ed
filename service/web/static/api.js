// The server's HTTP API. Paths are relative, so the page also works behind a proxy's prefix.

import { h } from "./dom.js";

// Session storage ends with the tab, and no other site can read it or have it sent.
const TOKEN = "topictree-token";

/** Holds the members of the server's problem document, such as `status`, `errors` and `options`. */
export class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    Object.assign(this, problem);
  }
}

export function keepToken(token) {
  if (token) sessionStorage.setItem(TOKEN, token);
  else sessionStorage.removeItem(TOKEN);
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/** A file is sent as it is, and any other body as JSON. */
async function send(method, path, body, { token = sessionStorage.getItem(TOKEN), signal } = {}) {
  const headers = {};
  // A header holds bytes, and the server reads them as UTF-8.
  if (token)
    headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  const isFile = body instanceof Blob;
  if (body) headers["Content-Type"] = isFile ? "application/octet-stream" : "application/json";
  const content = isFile ? body : JSON.stringify(body);
  const options = { method, headers, body: content, cache: "no-store", signal };
  const response = await fetch(path, options).catch(() => {
    const changed = isFile ? ", or the file has changed since it was chosen" : "";
    throw new Refusal({ status: 0, detail: `The server cannot be reached${changed}.` });
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401) {
    dispatchEvent(new CustomEvent("refresh"));
    throw new Refusal({ status, detail: "Sign in again." });
  }
  const problem = await response.json().catch(() => ({}));
  throw new Refusal({ detail: `The server answered ${status}.`, ...problem, status });
}

/** The reply as JSON, or a Refusal with the server's own sentence. */
export async function request(method, path, body, options) {
  const response = await send(method, path, body, options);
  return response.status === 204 ? null : response.json();
}

/** A list gives its name once for each item. Blank values are left out. */
export function withQuery(path, query = {}) {
  const given = Object.entries(query)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export function get(path, query) {
  return request("GET", withQuery(path, query));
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

/** Save a reply as a file. A plain link would not carry the token. */
export async function download(path, name) {
  const href = URL.createObjectURL(await (await send("GET", path)).blob());
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export function treePath(tree, ...parts) {
  return ["v1/trees", ...[tree, ...parts].map(encodeURIComponent)].join("/");
}

export function adminPath(tree, ...parts) {
  return treePath(tree, ...parts).replace("v1/", "v1/admin/");
}
