// What the side panel says of a topic, with or without a server.

import { topicAddress } from "./address.js";
import { bar, figures, h, note, section } from "./dom.js";
import { number, percent } from "./format.js";
import { pathTo } from "./outline.js";

const LISTED = 12;
const EXCERPT = 280;

export function topicLink(topic) {
  return h("a", { href: topicAddress(topic.id) }, h("bdi", topic.name));
}

/** Rows of [topic, share of the bar, figure]. */
export function topicBars(rows) {
  return h(
    "ul.bars",
    rows.map(([topic, share, figure]) =>
      h(
        "li",
        { style: { "--hue": topic.hue } },
        topicLink(topic),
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
      topic.renamed && h("span.badge", "Named by an admin"),
    ),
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
          ? h(
              "ul.keywords",
              topic.keywords.map((keyword) => h("li", { dir: "auto" }, keyword)),
            )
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

/** Documents as {id, text}. A long one shows its opening until it is unfolded. */
export function documentList(title, documents) {
  const item = ({ id, text }) => {
    const letters = Array.from(text.slice(0, 2 * EXCERPT + 2));
    const body = h(
      "p",
      { dir: "auto" },
      letters.slice(0, EXCERPT).join("") || "(a vector with no text)",
    );
    const unfold = (event) => {
      body.textContent = text;
      body.tabIndex = -1;
      body.focus();
      event.target.remove();
    };
    if (letters.length > EXCERPT) body.append("… ", h("button.link", { onclick: unfold }, "more"));
    return h("li", body, id && h("small", id));
  };
  return documents.length > 0 && section(title, h("ul.documents", documents.map(item)));
}
