// "Try it": route a pasted text and say where it went, and why.

import { request, treePath } from "./api.js";
import { figures, h, note, section } from "./dom.js";
import { percent } from "./format.js";
import { badge, form } from "./forms.js";
import { topicBars } from "./topic.js";

// A rival less likely than this is noise.
const WORTH_SHOWING = 0.005;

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
export function routeText({ tree, shown }, text) {
  return request("POST", treePath(tree, "route"), { text, explain: true, version: shown.version });
}

/** The topics to light up, with their confidence. */
export function litTopics(outline, result) {
  if (result.status === "out_of_scope") return new Map();
  const steps = [...result.path, ...rivals(result)];
  return new Map(steps.map((step) => [outline.byId.get(step.id), step.confidence]));
}

function rivals(result) {
  return result.alternatives.filter((step) => step.confidence >= WORTH_SHOWING);
}

export function trialReport(outline, result, clear) {
  const bars = (steps) =>
    topicBars(steps.map((s) => [outline.byId.get(s.id), s.confidence, percent(s.confidence)]));
  const [tone, status, title, sentence] = verdict(result);
  const matched = (result.explanation ?? []).map((choice) => choice.matched_keywords);
  const keywords = matched.findLast((words) => words.length > 0) ?? [];
  return [
    h("div.heading", badge(tone, status), h("button.link", { onclick: clear }, "Clear")),
    h("div.verdict", { role: "status" }, h("h2", h("bdi", title)), sentence && note(sentence)),
    result.truncated && note("The text is long, and part of it was not read."),
    result.path.length > 0 && section("Confidence at each level", bars(result.path)),
    result.status !== "out_of_scope" &&
      rivals(result).length > 0 &&
      section("Alternatives", bars(rivals(result))),
    result.status !== "out_of_scope" &&
      keywords.length > 0 &&
      section(
        "Keywords in the text",
        h(
          "ul.keywords",
          keywords.map((word) => h("li", word)),
        ),
      ),
    result.typicality !== null &&
      section(
        "Typicality",
        figures(["of the corpus fits the tree worse than this text", percent(result.typicality)]),
      ),
  ];
}

function verdict({ status, path }) {
  const last = path.at(-1)?.name;
  return {
    routed: ["good", "Routed", last],
    ambiguous: [
      "warning",
      "Ambiguous",
      last ?? "No topic stands out",
      last
        ? "The text belongs here, but the subtopics are too close to call."
        : "The text is like the corpus, but the top-level topics are too close to call.",
    ],
    out_of_scope: [
      "bad",
      "Out of scope",
      "Unlike the corpus",
      "Even its nearest topic fits it worse than nearly all of the corpus's documents fit theirs.",
    ],
    empty: ["warning", "Empty", "Nothing to read", "No text was left once it had been cleaned."],
  }[status];
}
