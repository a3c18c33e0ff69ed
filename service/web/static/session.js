// What the page knows of the server: who the reader is, the trees, and the version on show.

import { here } from "./address.js";
import { adminPath, get, getAll, hasToken, treePath } from "./api.js";
import { Outline } from "./outline.js";

/**
 * `summary` is the chosen tree's entry among `trees`. `shown` (the version as the API gives it) and
 * `outline` are there once the tree has a version, and for an admin `origin`, its entry in the
 * history. What `previous` holds is not fetched again.
 */
export async function readSession(previous) {
  const session = await readTrees(previous);
  if (!session.summary?.version) return session;
  const version = Number(here().version) || session.summary.version;
  const isKnown = previous?.tree === session.tree && previous.shown?.version === version;
  const { shown, outline, origin } = isKnown ? previous : await readVersion(session, version);
  return { ...session, shown, outline, origin, isActive: version === session.summary.version };
}

async function readTrees(previous) {
  const access = previous?.access ?? (await get("v1/access"));
  const trees = previous?.trees ?? (access.role === "none" ? [] : await getAll("v1/trees"));
  const named = (name) => trees.find((entry) => entry.tree === name);
  const summary = here().tree ? named(here().tree) : (named("default") ?? trees[0]);
  const isRefused = hasToken() && access.role === (access.token_required ? "none" : "client");
  const isAdmin = access.role === "admin";
  return { access, isAdmin, isRefused, trees, summary, tree: summary?.tree };
}

async function readVersion({ tree, isAdmin }, version) {
  const [shown, origin] = await Promise.all([
    get(treePath(tree), { version }),
    isAdmin && get(adminPath(tree, "versions", version)),
  ]);
  const outline = new Outline(shown.topics);
  if (origin?.base && !origin.base_pruned) {
    const { added } = await get(adminPath(tree, "diff"), { from: origin.base, to: version });
    outline.markNew(new Set(added.map(({ id }) => id)));
  }
  return { shown, outline, origin };
}

/**
 * Whether the reader's role and the chosen tree are as they were. If so, the session takes in what
 * may change without outdating a view: the other trees, and the count of documents.
 */
export async function isCurrent(session) {
  const state = ({ access, summary: s }) =>
    [access.role, s?.tree, s?.stamp, s?.held_version, s?.rolled_back].join();
  const now = await readTrees();
  if (state(now) !== state(session)) return false;
  Object.assign(session, now);
  return true;
}

/** Have the page read the server afresh, and perhaps tell the reader what was done. */
export function refresh(announcement) {
  dispatchEvent(new CustomEvent("refresh", { detail: announcement }));
}
