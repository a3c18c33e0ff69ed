// What the page knows of the server: who the reader is, the trees, and the version on show.

import { here } from "./address.js";
import { get, getAll, treePath } from "./api.js";
import { Outline } from "./outline.js";

/**
 * `summary` is the chosen tree's entry among `trees`. `shown` (the version as the API gives it) and
 * `outline` are there once the tree has a version. What `previous` holds is not fetched again.
 */
export async function readSession(previous) {
  const place = here();
  const access = previous?.access ?? (await get("v1/access"));
  const trees = previous?.trees ?? (access.role === "none" ? [] : await getAll("v1/trees"));
  const named = (name) => trees.find((entry) => entry.tree === name);
  const summary = place.tree ? named(place.tree) : (named("default") ?? trees[0]);
  const session = { access, isAdmin: access.role === "admin", trees, summary, tree: summary?.tree };
  if (!summary?.version) return session;

  const version = Number(place.version) || summary.version;
  const known = previous?.tree === session.tree && previous.shown?.version === version;
  const shown = known
    ? previous.shown
    : await get(treePath(session.tree), { version: place.version });
  const outline = known ? previous.outline : new Outline(shown.topics);
  return { ...session, shown, outline, isActive: version === summary.version };
}

/** Whether someone has published, held or rolled back a version since the session was read. */
export async function isStale(session) {
  const versions = (trees) => JSON.stringify(trees.map((t) => [t.tree, t.version, t.held_version]));
  return versions(await getAll("v1/trees")) !== versions(session.trees);
}

/** Have the page read the server afresh, and perhaps tell the reader what was done. */
export function refresh(announcement) {
  dispatchEvent(new CustomEvent("refresh", { detail: announcement }));
}
