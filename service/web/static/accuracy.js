// The Accuracy view: how often a guided tree gives the user's own label, and its precision target.

import { viewAddress } from "./address.js";
import { adminPath, get, treePath } from "./api.js";
import { figures, fill, h, note } from "./dom.js";
import { counted, number, percent, score } from "./format.js";
import { awaited, card, field, form, table } from "./forms.js";
import { JobWatch } from "./jobs.js";
import { pathTo } from "./outline.js";
import { topicLink } from "./topic.js";

const LISTED = 15;

export async function accuracyView({ tree, summary, shown, outline }) {
  const { labels } = shown;
  const review = h("a", { href: viewAddress("review") }, "Review some documents");
  if (!labels) return card("Accuracy", h("p", "This tree has no labels yet. ", review, "."));
  const { held_version: version } = summary;
  const held = version && (await get(treePath(tree), { version }));
  const target = targetCard(labels, held, await JobWatch.of(tree, 1));
  if (labels.accuracy === null) {
    return [
      card("Accuracy", h("p", "There are too few labels to measure it. ", review, ".")),
      target,
    ];
  }
  const measured = get(adminPath(tree, "accuracy"));
  const cards = (scores) => [
    h("div.pair", h("div.stack", scoreCard(scores), target), coverageCard(scores)),
    confusionsCard(scores, linker(outline)),
    labelsCard(scores, linker(outline)),
  ];
  return awaited(measured.then(cards), "Measuring…");
}

/** Makes a label a link to its topic. */
function linker(outline) {
  const labelOf = (topic) => pathTo(topic).flatMap((step) => (step.labelled ? [step.name] : []));
  const own = outline.topics.filter((topic) => topic.labelled);
  const topics = new Map(own.map((topic) => [labelOf(topic).join(" › "), topic]));
  return (label) => {
    const name = label.join(" › ");
    return topics.has(name) ? topicLink({ ...topics.get(name), name }) : name || "No label";
  };
}

function scoreCard({ documents, accuracy, macro_f1: f1 }) {
  return card(
    "Accuracy",
    note(`On ${counted(documents, "labelled document")}, each held out of the fit.`),
    figures(["Right label", score(accuracy)], ["Macro F1", score(f1)]),
  );
}

function targetCard({ precision, warning }, held, watch) {
  const submit = async ({ precision: typed }) => {
    await watch.start({ precision: Number(typed) / 100 });
    watch.element.hidden = false;
  };
  watch.element.hidden = !watch.isBusy;
  const value = precision && Number((100 * precision).toFixed(1));
  const limits = { min: 50, max: 99.9, step: 0.1, placeholder: "No target" };
  return card(
    "Precision target",
    note("How often a routed label is to be right. The texts that fall short become ambiguous."),
    warning && h("p.reason", warning),
    held?.labels && held.labels.precision !== precision && waitingTarget(held),
    form(
      submit,
      field(
        "Target, in percent",
        h("input", { type: "number", name: "precision", value, ...limits }),
      ),
      h("div.buttons", fill(watch.button, "Set and rebuild")),
    ),
    watch.element,
  );
}

function waitingTarget({ version, labels: { precision } }) {
  return h(
    "p.reason",
    `Version ${version}, with ${precision ? `a target of ${score(precision)}` : "no target"}, `,
    h("a", { href: viewAddress("versions") }, "is waiting for approval"),
    ".",
  );
}

function coverageCard({ precision_by_coverage: points }) {
  const row = ({ coverage, confidence, precision }) => [
    percent(coverage),
    percent(confidence),
    score(precision),
  ];
  return card(
    "What a target costs",
    note(
      "If only the most confident documents are routed. A wrong label counts as a miss, so ",
      h("a", { href: viewAddress("review") }, "review the labels"),
      " before you set a high target.",
    ),
    table(["Routed", "Least confidence", "Right"], points.map(row)),
  );
}

function confusionsCard({ confusions }, link) {
  const row = ({ label, answer, documents }) => [link(label), link(answer), number(documents)];
  const list = table(["Labelled", "Routed to", "Documents"], confusions.slice(0, LISTED).map(row));
  list.classList.add("confusions");
  return card("Commonest confusions", confusions.length ? list : note("None."));
}

function labelsCard({ labels }, link) {
  const row = ({ label, documents, precision, recall, f1 }) => [
    link(label),
    number(documents),
    ...[precision, recall, f1].map(score),
  ];
  const rows = labels.toSorted((a, b) => a.f1 - b.f1).map(row);
  return card(
    "By label",
    note("The weakest first."),
    table(["Label", "Documents", "Precision", "Recall", "F1"], rows),
  );
}
