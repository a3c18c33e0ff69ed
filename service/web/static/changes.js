// What differs between two versions.

import { adminPath, get, treePath } from "./api.js";
import { h, joined, note, quoted, section } from "./dom.js";
import { counted, number } from "./format.js";
import { topicLink } from "./topic.js";

const LISTED = 50;

/** What a version would change, against the one that is live. */
export function changesTo(session, version) {
  const live = session.summary.version;
  return changes(session, live, version, `Against version ${live}, which is live`);
}

/** What a version changed, against the one that it was made from. */
export async function changesIn(session, { version, base, base_pruned: isPruned }) {
  if (isPruned) return note(`It was made from version ${base}, which has been pruned since.`);
  return changes(session, base, version, `Against version ${base}`);
}

async function changes({ tree, outline, shown }, from, to, against) {
  const [diff, before, after] = await Promise.all([
    get(adminPath(tree, "diff"), { from, to }),
    get(treePath(tree), { version: from }),
    to === shown.version ? shown : get(treePath(tree), { version: to }),
  ]);
  // A held version gains the edits made since, so its stored names may not be those that go live.
  const known = [...before.topics, ...diff.added, ...diff.renamed];
  const names = new Map(known.map(({ id, name }) => [id, name]));
  const named = (id) => (id === null ? "the top level" : quoted(names.get(id) ?? id));
  const listed = (ids) => joined(ids.map(named));
  const parents = new Map(after.topics.map(({ id, parent }) => [id, parent]));
  const place = ({ id }) => parents.get(id) && [", under ", named(parents.get(id))];
  // New subjects go to the top level, and matter more than the parts of a divided topic.
  const added = diff.added.toSorted((a, b) => !parents.get(b.id) - !parents.get(a.id));
  const kinds = [
    ["New", added, (topic) => [counted(topic.after, "document"), place(topic)]],
    [
      "Retired",
      diff.removed,
      ({ successors: ids }) => (ids.length ? ["goes to ", listed(ids)] : "no successor"),
    ],
    ["Split", diff.split, (topic) => ["gives documents to ", listed(topic.successors)]],
    ["Renamed", diff.renamed, (topic) => ["was ", quoted(topic.before)]],
    ["Moved", diff.moved, (topic) => ["from ", named(topic.before), " to ", named(topic.after)]],
    ["Resized", diff.resized, (topic) => `from ${number(topic.before)} to ${number(topic.after)}`],
    ["Locks", diff.locked, (topic) => (topic.after ? "locked" : "unlocked")],
  ].filter(([, topics]) => topics.length > 0);

  const nameOf = (topic) =>
    to === shown.version && outline.byId.has(topic.id) ? topicLink(topic) : h("bdi", topic.name);
  const group = ([title, topics, detail]) => {
    const item = (topic) => h("li", nameOf(topic), h("small", " · ", detail(topic)));
    return section(
      `${title} (${number(topics.length)})`,
      h("ul", topics.slice(0, LISTED).map(item)),
      topics.length > LISTED &&
        note(
          `And ${number(topics.length - LISTED)} more, which `,
          h("code", "topictree diff"),
          " lists.",
        ),
    );
  };
  return h(
    "div.changes",
    note(
      `${against}: ${counted(diff.kept, "topic id")} kept.`,
      kinds.length === 0 && " No topic is added, retired, renamed or moved.",
    ),
    diff.edits_applied > 0 &&
      note(`Approval keeps ${counted(diff.edits_applied, "edit")} made since it was held.`),
    diff.edits_skipped > 0 &&
      note(`Approval drops ${counted(diff.edits_skipped, "edit")} that it can no longer apply.`),
    kinds.map(group),
  );
}
