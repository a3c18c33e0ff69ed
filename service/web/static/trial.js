// "Try it": route a pasted text and say where it went, and why.

import { request, treePath } from "./api.js";
import { figures, h, keywordList, note, quoted, section } from "./dom.js";
import { percent } from "./format.js";
import { badge, form } from "./forms.js";
import { pathTo } from "./outline.js";
import { documentList, pathLink, topicBars } from "./topic.js";

/** The box to paste into. `submit` gets the text. */
export function trialForm(submit) {
  const text = h("textarea", {
    name: "text",
    rows: 1,
    dir: "auto",
    required: true,
    placeholder: "Try it: paste a text",
    "aria-label": "Text to route",
    onkeydown(event) {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      text.form.requestSubmit();
    },
  });
  const element = form((values) => submit(values.text), text, h("button.primary", "Route"));
  element.classList.add("trial");
  return element;
}

/** Naming the version keeps the answer true to the picture, and out of the traffic counts. */
export async function routeText({ tree, shown, outline }, text) {
  const body = { text, explain: true, version: shown.version };
  const result = await request("POST", treePath(tree, "route"), body);
  if (![...result.path, ...result.alternatives].every(({ id }) => outline.byId.has(id))) {
    throw new Error("The tree has just been built again. Route the text once more.");
  }
  return result;
}

/** Where the text went, its likeliest leaf, and the topics to light up with their confidence. */
export function litScene(outline, { status, path, alternatives }) {
  const topicOf = (step) => outline.byId.get(step?.id) ?? outline.root;
  const steps = status === "out_of_scope" ? [] : [...path, ...alternatives];
  return {
    destination: topicOf(path.at(-1)),
    likeliest: topicOf(status === "ambiguous" ? alternatives[0] : path.at(-1)),
    lit: new Map(steps.map((step) => [topicOf(step), step.confidence])),
  };
}

export function trialReport(outline, { text, result }, clear) {
  const { status, path, alternatives } = result;
  const bars = (steps) =>
    topicBars(steps.map((s) => [outline.byId.get(s.id), s.confidence, percent(s.confidence)]));
  const nearest = ({ id }) => h("li", pathLink(pathTo(outline.byId.get(id)).slice(1)));
  const [tone, label, title, sentence] = verdict(outline, result);
  const matched = (result.explanation ?? []).map((choice) => choice.matched_keywords);
  const keywords = matched.findLast((words) => words.length > 0) ?? [];
  const isOutside = status === "out_of_scope";
  return [
    h("div.heading", badge(tone, label), h("button.link", { onclick: clear }, "Clear")),
    h("div.verdict", { role: "status" }, h("h2", h("bdi", title)), sentence && note(sentence)),
    result.truncated && note("The text is long, and part of it was not read."),
    path.length > 0 && section("Confidence at each level", bars(path)),
    alternatives.length > 0 &&
      (isOutside
        ? section("Nearest topics", h("ul.paths", alternatives.map(nearest)))
        : section(status === "routed" ? "Alternatives" : "Likeliest topics", bars(alternatives))),
    !isOutside && keywords.length > 0 && section("Keywords in the text", keywordList(keywords)),
    result.typicality !== null &&
      section(
        "Typicality",
        figures(["of the corpus fits the tree worse than this text", percent(result.typicality)]),
      ),
    documentList("The text", [{ text }]),
  ];
}

function verdict(outline, result) {
  const last = result.path.at(-1)?.name;
  return {
    routed: ["good", "Routed", last],
    ambiguous: ["warning", "Ambiguous", last ?? "No topic stands out", doubt(outline, result)],
    out_of_scope: [
      "bad",
      "Out of scope",
      "Unlike the corpus",
      "Even its nearest topic fits it worse than nearly all of the corpus's documents fit theirs.",
    ],
    empty: ["warning", "Empty", "Nothing to read", "No text was left once it had been cleaned."],
  }[result.status];
}

/** The rivals are the likeliest leaves, which need not be under the same topic. */
function doubt(outline, { path, alternatives }) {
  const [best, rival] = alternatives.map((step) => ({ ...outline.byId.get(step.id), ...step }));
  if (!best) return null;
  const branchOf = (topic) => pathTo(topic)[1];
  const named = (topic, said) => [
    quoted(topic.name),
    ` (${percent(topic.confidence)})`,
    topic.depth > 1 && branchOf(topic).id !== said?.id && [" under ", quoted(branchOf(topic).name)],
  ];
  return [
    ["The likeliest topic is ", named(best, path[0]), ", which is too unsure to route to."],
    rival && [" Its closest rival is ", named(rival, branchOf(best)), "."],
  ];
}
