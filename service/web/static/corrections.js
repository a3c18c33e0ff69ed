// Giving documents labels, and saying what that gained.

import { viewAddress } from "./address.js";
import { adminPath, request } from "./api.js";
import { figures, h, joined, note } from "./dom.js";
import { counted, number, score } from "./format.js";
import { ask, card, field } from "./forms.js";
import { inTreeOrder, pathName } from "./outline.js";
import { topicLink } from "./topic.js";

export const LABEL_HELP = "A new name makes a topic, and “Billing > Refunds” a subtopic.";

/** A box for a topic's path, which offers the topics that there are. */
export function labelInput(outline, attributes) {
  const list = `paths-${attributes.name}`;
  const paths = inTreeOrder(outline.topics).map((topic) => h("option", { value: pathName(topic) }));
  const input = h("input", {
    list,
    required: true,
    autocomplete: "off",
    dir: "auto",
    ...attributes,
  });
  return [input, h("datalist", { id: list }, paths)];
}

/** What the server takes for a typed path: the id of the topic that it names, or else its names. */
export function labelOf(outline, typed) {
  const names = typed
    .split(/›| > /)
    .map((name) => name.trim())
    .filter(Boolean);
  if (!names.length) throw new Error("Give the topic a name.");
  const path = names.join(" › ");
  const named = outline.topics.filter((topic) => topic.name === path);
  const known = outline.topics.find((topic) => pathName(topic) === path);
  return (known ?? (named.length === 1 ? named[0] : null))?.id ?? names;
}

/** `documents` are {id, label}. They are applied together, as one version. */
export function correct({ tree, shown }, documents) {
  const body = { documents, base_version: shown.version };
  return request("POST", adminPath(tree, "corrections"), body);
}

/** Ask for one label for some documents. `applied` gets the server's report. */
export function askForLabel(session, ids, { title, action, value, applied }, ...content) {
  const submit = async (values) => {
    const label = labelOf(session.outline, values.name);
    const documents = ids.map((id) => ({ id, label }));
    applied(await correct(session, documents));
  };
  const [input, paths] = labelInput(session.outline, { name: "name", value });
  ask({ title, action, submit }, content, field("Topic", [input, paths], LABEL_HELP));
  input.focus();
  input.select();
}

export function outcomeOf({ outcome, version }) {
  return {
    activated: `Version ${version} is live`,
    held: `Version ${version} is waiting for approval`,
    unchanged: "Those labels were there already",
  }[outcome];
}

export function correctionCard(report) {
  const { outcome, accuracy_before: before, accuracy_after: after } = report;
  const made = report.topics_made.map((topic) => topicLink(topic));
  const isMeasured = before !== null && after !== null;
  // From the figures as they are shown, so that the three add up.
  const points = (parseFloat(score(after)) - parseFloat(score(before))).toFixed(1);
  return card(
    outcomeOf(report),
    figures(
      ["Documents labelled", number(report.corrected)],
      isMeasured && ["Accuracy before", score(before)],
      after !== null && [isMeasured ? "Accuracy after" : "Accuracy", score(after)],
      isMeasured && ["Gain, in points", `${points > 0 ? "+" : ""}${points}`],
    ),
    outcome !== "unchanged" &&
      note(
        after === null
          ? "There are too few labels yet to measure accuracy."
          : `Measured on ${counted(report.held_out, "labelled document")}, each held out of the fit.`,
      ),
    made.length > 0 && h("p", "New: ", joined(made)),
    report.notices.map((notice) => note(notice)),
    outcome === "held" &&
      h("p", h("a", { href: viewAddress("versions") }, "See why, and approve it")),
  );
}
