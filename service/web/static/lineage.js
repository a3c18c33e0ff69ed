// Where a topic came from, and what became of one that is gone.

import { topicAddress } from "./address.js";
import { get, treePath } from "./api.js";
import { h, joined, note, section } from "./dom.js";
import { badge } from "./forms.js";
import { topicLink } from "./topic.js";

// Each name of a retired topic takes a request. Those past this many show as ids.
const MOST_NAMED = 30;

const HAPPENED = {
  added: "Made",
  split: "Split into ",
  merged: "Merged into ",
  retired: "Retired",
  crept: "Changed subject, and became ",
};
const INHERITED = {
  split: "Split from ",
  merged: "Took in ",
  retired: "Took over from ",
  crept: "Grew out of ",
};

function describe({ tree, shown }, id) {
  return get(treePath(tree, "topics", id), { version: shown.version });
}

function links(topics) {
  const link = (topic) => (topic.name ? topicLink(topic) : idLink(topic));
  const idLink = ({ id }) => h("a", { href: topicAddress(id) }, h("code", id));
  return joined(topics.map(link), "; ");
}

export async function lineageOf(session, id) {
  return lineage(session, await describe(session, id));
}

async function lineage(session, { id, lineage: events }) {
  const { byId } = session.outline;
  const others = ({ topic, successors }) =>
    topic === id ? successors.filter((heir) => heir !== id) : [topic];
  const gone = [...new Set(events.flatMap(others))].filter((other) => !byId.has(other));
  const found = await Promise.all(gone.slice(-MOST_NAMED).map((each) => describe(session, each)));
  const known = (other) => byId.get(other) ?? found.find((t) => t.id === other) ?? { id: other };
  const words = (event) => [
    (event.topic === id ? HAPPENED : INHERITED)[event.kind],
    event.topic === id && event.kind === "retired" && others(event).length > 0 && " for ",
    links(others(event).map(known)),
  ];
  const item = (event) => h("li", h("small", `Version ${event.version}`), h("span", words(event)));
  return section(
    "Lineage",
    events.length ? h("ol.lineage", events.map(item)) : note("Here since the first version."),
  );
}

/** A topic that the version on show lacks. */
export async function missingTopic(session, id) {
  const topic = await describe(session, id);
  const heirs = links(topic.successors);
  const heading = (label) => [
    h("h2", h("bdi", topic.name)),
    h("p.identity", h("code", topic.id), badge("warning", label)),
  ];
  if (topic.state === "retired") {
    return [
      heading("Retired"),
      section("Successors", heirs.length ? h("p", heirs) : note("None: its subject has gone.")),
      await lineage(session, topic),
    ];
  }
  const isWithdrawn = topic.state === "withdrawn";
  return [
    heading(isWithdrawn ? "Withdrawn" : "Not in this version"),
    note(
      `Made in version ${topic.made_in}`,
      isWithdrawn ? ", which was rolled back or never approved." : ".",
    ),
    section(
      "Came from",
      heirs.length ? h("p", heirs) : note(`No topic of version ${topic.version}.`),
    ),
  ];
}
