// What the side panel says of a topic, with or without a server.

import { topicAddress } from "./address.js";
import { bar, figures, h, joined, keywordList, note, section } from "./dom.js";
import { number, percent } from "./format.js";
import { pathTo } from "./outline.js";

const LISTED = 12;
const EXCERPT = 280;

export function topicLink(topic, href = topicAddress(topic.id)) {
  return h("a", { href }, h("bdi", topic.name));
}

/** A link to the last topic of a path, which names them all. */
export function pathLink(path) {
  const names = path.map(({ name }) => h("bdi", name));
  return h("a", { href: topicAddress(path.at(-1).id) }, joined(names, " › "));
}

/** Rows of [topic, share of the bar, figure], and the link's address if it is not the topic's. */
export function topicBars(rows) {
  return h(
    "ul.bars",
    rows.map(([topic, share, figure, href]) =>
      h(
        "li",
        { style: { "--hue": topic.hue } },
        topicLink(topic, href),
        h("span.size", figure),
        bar(share),
      ),
    ),
  );
}

export function topicSummary(topic) {
  const [root] = pathTo(topic);
  if (topic === root) {
    return [
      h("h2", topic.name),
      figures(
        ["Documents", number(root.size)],
        ["Leaf topics", number(root.leaves)],
        ["Levels", number(root.height)],
      ),
    ];
  }
  return [
    h("h2", { style: { "--hue": topic.hue } }, h("span.swatch"), h("bdi", topic.name)),
    h(
      "p.identity",
      h("a", { href: topicAddress(topic.id), title: "Link to this topic" }, h("code", topic.id)),
      topic.locked && h("span.badge", "Locked"),
      topic.labelled && h("span.badge", "Your label"),
      topic.isDiscovered && h("span.badge", "Discovered"),
      topic.renamed && !topic.labelled && h("span.badge", "Named by an admin"),
      topic.isNew && h("span.badge.new", "New"),
    ),
    topic.description ? h("p", { dir: "auto" }, topic.description) : null,
    figures(
      ["Documents", number(topic.size)],
      ["Of the corpus", percent(topic.size / (root.size || 1))],
      topic.children.length > 0 && ["Leaf topics", number(topic.leaves)],
    ),
  ];
}

export function topicContents(topic) {
  const shown = topic.children.slice(0, LISTED);
  const rest = topic.children.length - shown.length;
  const rows = shown.map((child) => [child, child.size / (shown[0].size || 1), number(child.size)]);
  return [
    topic.above &&
      section(
        "Keywords",
        topic.keywords.length
          ? keywordList(topic.keywords)
          : note("None: a keyword needs several different texts behind it."),
      ),
    shown.length > 0 &&
      section(
        topic.above ? "Subtopics" : "Top level",
        topicBars(rows),
        rest > 0 && note(`And ${number(rest)} smaller.`),
      ),
  ];
}

/** A long text shows its opening until it is unfolded. */
export function excerpt(text) {
  const letters = Array.from(text.slice(0, 2 * EXCERPT + 2));
  const opening = letters.slice(0, EXCERPT).join("") || "(a vector with no text)";
  const body = h("p.text", { dir: "auto" }, opening);
  const unfold = () => {
    body.textContent = text;
    body.classList.add("whole");
    body.tabIndex = -1;
    body.focus();
  };
  if (letters.length > EXCERPT) body.append("… ", h("button.link", { onclick: unfold }, "more"));
  return body;
}

/** Documents as {id, text}. */
export function documentList(title, documents) {
  const item = ({ id, text }) => h("li", excerpt(text), id && h("small", id));
  return documents.length > 0 && section(title, h("ul.documents", documents.map(item)));
}
