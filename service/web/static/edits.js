// An admin's edits to the topics. Each makes a version, and can be undone by rolling back.

import { topicAddress, viewAddress } from "./address.js";
import { adminPath, request } from "./api.js";
import { h, note, quoted } from "./dom.js";
import { ask, field, form, topicChoice } from "./forms.js";
import { pathTo } from "./outline.js";
import { isCurrent, refresh } from "./session.js";

const LONGEST_NAME = 200;
// Long enough for an edit that was being written when it was cancelled to show.
const SETTLE_MS = 1000;

export function editButtons(session, topic) {
  const lock = pathTo(topic).find((step) => step.locked);
  const button = (label, open, { possible = true, disabled = Boolean(lock) } = {}) =>
    (possible || disabled) &&
    h("button", { type: "button", disabled, onclick: () => open(session, topic) }, label);
  if (!topic.id) return h("div.edits", button("New topic", create));
  const edit = { action: "lock", topic: topic.id, locked: !topic.locked };
  const holder = lock && h("a", { href: topicAddress(lock.id) }, h("bdi", lock.name));
  return form(
    () => publish(session, edit, topic.locked ? "Unlocked" : "Locked"),
    h(
      "div.edits",
      { role: "group", "aria-label": "Edit this topic" },
      button("Rename", rename, { disabled: false }),
      button("Merge", merge, { possible: mergeTargets(session, topic).length > 0 }),
      button("Move", move, { possible: moveTargets(session, topic).length > 0 }),
      topic.children.length === 0 && button("Split", split, { possible: topic.size > 1 }),
      button("New subtopic", create),
      h(
        "button",
        { title: "Rebuilds leave a locked topic as it is" },
        topic.locked ? "Unlock" : "Lock",
      ),
    ),
    lock &&
      note(
        lock === topic ? "This topic is locked" : ["It is under ", holder, ", which is locked"],
        ", so it keeps its place and its shape until that lock is lifted.",
      ),
  );
}

/** A lock also holds all that is under it. */
function isFree(topic) {
  return !pathTo(topic).some((step) => step.locked);
}

/**
 * The base version makes the server refuse an edit to a tree that has changed meanwhile. It
 * abandons one whose request is aborted, unless that has been published already.
 */
async function publish(session, edit, done, signal) {
  const body = { ...edit, base_version: session.shown.version };
  const path = adminPath(session.tree, "edits");
  const made = await request("POST", path, body, { signal }).catch((error) => {
    if (signal?.aborted) setTimeout(() => tellIfCancelled(session), SETTLE_MS);
    throw error;
  });
  history.replaceState(
    null,
    "",
    viewAddress(null, { topic: edit.into ?? edit.topic ?? made.topic }),
  );
  refresh(`${done}. Version ${made.version} is live.`);
}

async function tellIfCancelled(session) {
  const late = "The tree changed before the edit could be cancelled. See Versions to roll back.";
  refresh((await isCurrent(session).catch(() => true)) ? "Cancelled." : late);
}

/** `toEdit` makes the edit from the dialog's values. */
function askForEdit(session, { title, action, done, toEdit }, ...content) {
  const submit = (values, signal) => publish(session, toEdit(values), done, signal);
  ask({ title, action, submit, canAbort: true }, content);
}

function nameInput(value) {
  return h("input", { name: "name", value, required: true, maxlength: LONGEST_NAME, dir: "auto" });
}

function rename(session, topic) {
  const toEdit = ({ name }) => ({ action: "rename", topic: topic.id, name });
  const input = nameInput(topic.name);
  askForEdit(
    session,
    { title: "Rename topic", action: "Rename", done: "Renamed", toEdit },
    field("Name", input, "The id stays the same, and rebuilds keep the name."),
  );
  input.select();
}

function create(session, parent) {
  const toEdit = ({ name, description, examples }) => ({
    action: "create",
    name,
    parent: parent.id,
    description,
    examples: examples.split("\n").filter((line) => line.trim()),
  });
  const title = parent.id ? ["New topic under ", quoted(parent.name)] : "New topic";
  askForEdit(
    session,
    { title, action: "Create", done: "Created", toEdit },
    field("Name", nameInput()),
    field("Description", h("input", { name: "description", dir: "auto" }), "Optional."),
    field(
      "Examples",
      h("textarea", { name: "examples", rows: 4, dir: "auto" }),
      "One text a line. A few make the topic much surer than its name alone.",
    ),
  );
}

/** The topics that are neither this one nor under it. */
function others({ outline }, topic) {
  return outline.topics.filter((other) => !pathTo(other).includes(topic));
}

function mergeTargets(session, topic) {
  const isLeaf = (candidate) => candidate.children.length === 0;
  const path = pathTo(topic);
  return others(session, topic).filter(
    (other) => isFree(other) && isLeaf(other) === isLeaf(topic) && !path.includes(other),
  );
}

function moveTargets(session, topic) {
  const parents = [session.outline.root, ...others(session, topic)];
  return parents.filter(
    (other) => other.children.length > 0 && other !== topic.above && isFree(other),
  );
}

function merge(session, topic) {
  const toEdit = ({ into }) => ({ action: "merge", topics: [into, topic.id], into });
  const targets = mergeTargets(session, topic);
  const chosen = targets.find((other) => other.above === topic.above)?.id;
  askForEdit(
    session,
    { title: ["Merge ", quoted(topic.name)], action: "Merge", done: "Merged", toEdit },
    field("Into", topicChoice("into", targets, { chosen })),
    note(
      "The id ",
      h("code", topic.id),
      " is retired, and will lead to the topic that you choose.",
    ),
  );
}

function move(session, topic) {
  const toEdit = ({ parent }) => ({ action: "move", topic: topic.id, parent: parent || null });
  askForEdit(
    session,
    { title: ["Move ", quoted(topic.name)], action: "Move", done: "Moved", toEdit },
    field("Under", topicChoice("parent", moveTargets(session, topic)), "Its id stays the same."),
  );
}

function split(session, topic) {
  const toEdit = ({ parts }) => ({ action: "split", topic: topic.id, parts: Number(parts) });
  const limits = { min: 2, max: topic.size, required: true };
  const input = h("input", { type: "number", name: "parts", value: 2, ...limits });
  askForEdit(
    session,
    { title: ["Split ", quoted(topic.name)], action: "Split", done: "Split", toEdit },
    field("Number of parts", input, "Its documents are clustered, and each part is named."),
  );
}
