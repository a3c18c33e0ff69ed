// An admin's edits to one topic. Each makes a version, and can be undone by rolling back.

import { address } from "./address.js";
import { adminPath, request } from "./api.js";
import { h, note } from "./dom.js";
import { ask, field, form } from "./forms.js";
import { pathName, pathTo } from "./outline.js";
import { refresh } from "./session.js";

export function editButtons(session, topic) {
  const button = (label, open, possible = true) =>
    possible && h("button", { type: "button", onclick: () => open(session, topic) }, label);
  const unlocked = !topic.locked;
  const free = isFree(topic);
  const lock = { action: "lock", topic: topic.id, locked: unlocked };
  return form(
    () => publish(session, lock, unlocked ? "Locked" : "Unlocked"),
    h(
      "div.edits",
      { role: "group", "aria-label": "Edit this topic" },
      button("Rename", rename),
      button("Merge", merge, free && mergeTargets(session, topic).length > 0),
      button("Move", move, free && moveTargets(session, topic).length > 0),
      button("Split", split, free && topic.children.length === 0 && topic.size > 1),
      h(
        "button",
        { title: "Rebuilds leave a locked topic as it is" },
        unlocked ? "Lock" : "Unlock",
      ),
    ),
  );
}

/** A lock also holds all that is under it. */
function isFree(topic) {
  return !pathTo(topic).some((step) => step.locked);
}

/** The base version makes the server refuse an edit to a tree that has changed meanwhile. */
async function publish({ tree, shown }, edit, done, showTopic = edit.topic) {
  const body = { ...edit, base_version: shown.version };
  const { version } = await request("POST", adminPath(tree, "edits"), body);
  history.replaceState(null, "", address({ version: null, topic: showTopic }));
  refresh(`${done}. Version ${version} is live.`);
}

function rename(session, topic) {
  const submit = ({ name }) =>
    publish(session, { action: "rename", topic: topic.id, name }, "Renamed");
  const input = h("input", { name: "name", value: topic.name, required: true, dir: "auto" });
  ask(
    { title: "Rename topic", action: "Rename", submit },
    field("Name", input, "The id stays the same, and rebuilds keep the name."),
  );
  input.select();
}

/** The topics that are neither this one nor under it, its siblings first. */
function others({ outline }, topic) {
  const outside = outline.topics.filter((other) => !pathTo(other).includes(topic));
  return outside.toSorted((a, b) => (b.above === topic.above) - (a.above === topic.above));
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

function topicChoice(name, topics) {
  const option = (topic) =>
    h("option", { value: topic.id ?? "" }, pathName(topic) || "The top level");
  return h("select", { name }, topics.map(option));
}

function merge(session, topic) {
  const submit = ({ into }) =>
    publish(session, { action: "merge", topics: [into, topic.id], into }, "Merged", into);
  ask(
    { title: ["Merge ", h("q", topic.name)], action: "Merge", submit },
    field("Into", topicChoice("into", mergeTargets(session, topic))),
    note(
      "The id ",
      h("code", topic.id),
      " is retired, and will lead to the topic that you choose.",
    ),
  );
}

function move(session, topic) {
  const submit = ({ parent }) =>
    publish(session, { action: "move", topic: topic.id, parent: parent || null }, "Moved");
  ask(
    { title: ["Move ", h("q", topic.name)], action: "Move", submit },
    field("Under", topicChoice("parent", moveTargets(session, topic)), "Its id stays the same."),
  );
}

function split(session, topic) {
  const submit = ({ parts }) =>
    publish(session, { action: "split", topic: topic.id, parts: Number(parts) }, "Split");
  const input = h("input", { type: "number", name: "parts", value: 2, min: 2, required: true });
  ask(
    { title: ["Split ", h("q", topic.name)], action: "Split", submit },
    field("Number of parts", input, "Its documents are clustered, and each part is named."),
  );
}
