// The Topics view: the browser, with what only a server can add.

import { address, here } from "./address.js";
import { adminPath, get, treePath } from "./api.js";
import { TopicBrowser } from "./browser.js";
import { figures, h, note, section } from "./dom.js";
import { changeBadge, DEFAULT_DAYS } from "./drift.js";
import { editButtons } from "./edits.js";
import { number, percent } from "./format.js";
import { awaited, badge } from "./forms.js";
import { documentList, topicContents, topicLink, topicSummary } from "./topic.js";
import { litTopics, routeText, trialForm, trialReport } from "./trial.js";

const EXAMPLES = 4;
// Traffic comes for all topics at once, so one reply serves a minute of browsing.
const TRAFFIC_KEPT_MS = 60_000;

export class TopicsView {
  #trial = trialForm((text) => this.#route(text));
  #browser = new TopicBrowser(this.#trial);
  #session = null;
  #traffic = null;
  element = this.#browser.element;

  show(session) {
    if (session.shown !== this.#session?.shown) this.#traffic = null;
    this.#session = session;
    const { outline, isAdmin, isActive, shown } = session;
    const wanted = here().topic;
    const topic = outline.byId.get(wanted) ?? outline.root;
    this.#trial.hidden = !shown.model;
    this.#browser.select(outline, topic);
    if (topic.id) {
      this.#browser.tell(
        topicSummary(topic),
        isAdmin && isActive && editButtons(session, topic),
        topicContents(topic),
        isAdmin && isActive && awaited(this.#trafficOf(topic)),
        isAdmin && awaited(examples(session, topic)),
        awaited(describe(session, topic.id).then((found) => lineage(outline, found))),
        !isAdmin && note("An admin also sees this topic's traffic and documents."),
      );
    } else if (wanted) {
      this.#browser.tell(
        awaited(describe(session, wanted).then((found) => missing(outline, found))),
      );
    } else {
      this.#browser.tell(topicSummary(topic), topicContents(topic), aboutVersion(shown));
    }
  }

  async #route(text) {
    const session = this.#session;
    const result = await routeText(session, text);
    if (session.shown !== this.#session.shown) return;
    const { outline } = session;
    const destination = outline.byId.get(result.path.at(-1)?.id) ?? outline.root;
    // An address of its own, so that every link on show leads somewhere else.
    history.pushState(null, "", address({ topic: null, view: "trial" }));
    const clear = () => {
      this.#trial.reset();
      this.#trial.elements.text.focus();
      location.hash = address({ view: null });
    };
    this.#browser.light(outline, destination, litTopics(outline, result));
    this.#browser.tell(trialReport(outline, result, clear));
    // On a phone the panel is under the picture.
    this.element.querySelector(".verdict").scrollIntoView({ block: "nearest" });
  }

  async #trafficOf(topic) {
    if (!this.#traffic || Date.now() - this.#traffic.asked > TRAFFIC_KEPT_MS) {
      const report = await get(adminPath(this.#session.tree, "drift"), { days: DEFAULT_DAYS });
      this.#traffic = { asked: Date.now(), report };
    }
    const { report } = this.#traffic;
    const traffic = report.topics.find(({ id }) => id === topic.id);
    return section(
      `Traffic, last ${report.days} days`,
      traffic?.count || traffic?.change === "shrank"
        ? figures(
            ["Requests", number(traffic.count)],
            ["Of the traffic", [percent(traffic.share), " ", changeBadge(traffic)]],
          )
        : note("No request was routed here."),
    );
  }
}

function describe({ tree, shown }, id) {
  return get(treePath(tree, "topics", id), { version: shown.version });
}

async function examples({ tree, shown }, topic) {
  const query = { limit: EXAMPLES, version: shown.version };
  const { typical, borderline } = await get(adminPath(tree, "topics", topic.id, "examples"), query);
  return [
    documentList("Typical documents", typical),
    documentList("Borderline documents", borderline),
  ];
}

function aboutVersion({ version, model, balance, options, summarised }) {
  const facts = [
    ["Model", model ?? "None: this tree routes vectors only"],
    ["Linkage", summarised ? `${options.linkage}, on a summary of the corpus` : options.linkage],
    ["Balance", `${balance.balance.toFixed(2)}, where 1 is even`],
  ];
  return section(
    `Version ${version}`,
    h(
      "dl.facts",
      facts.map(([label, value]) => [h("dt", label), h("dd", value)]),
    ),
  );
}

/** Links for the ids that live, and the bare id for those that do not. */
export function mentions(outline, ids) {
  const mention = (id) => (outline.byId.has(id) ? topicLink(outline.byId.get(id)) : h("code", id));
  return ids.map((id, place) => [place > 0 && "; ", mention(id)]);
}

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

function lineage(outline, { id, lineage: events }) {
  const words = ({ kind, topic, successors }) => {
    if (topic !== id) return [INHERITED[kind], mentions(outline, [topic])];
    const heirs = successors.filter((heir) => heir !== id);
    return [
      HAPPENED[kind],
      kind === "retired" && heirs.length > 0 && " for ",
      mentions(outline, heirs),
    ];
  };
  const item = (event) => h("li", h("small", `Version ${event.version}`), h("span", words(event)));
  return section(
    "Lineage",
    events.length ? h("ol.lineage", events.map(item)) : note("Here since the first version."),
  );
}

/** A topic that the version on show lacks. */
function missing(outline, topic) {
  const heirs = mentions(
    outline,
    topic.successors.map(({ id }) => id),
  );
  const heading = (label) => [
    h("h2", h("bdi", topic.name)),
    h("p.identity", h("code", topic.id), badge("warning", label)),
  ];
  if (topic.state === "retired") {
    return [
      heading("Retired"),
      section("Successors", heirs.length ? h("p", heirs) : note("None: its subject has gone.")),
      lineage(outline, topic),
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
