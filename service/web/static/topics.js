// The Topics view: the browser, with what only a server can add.

import { here, viewAddress } from "./address.js";
import { adminPath, get } from "./api.js";
import { TopicBrowser } from "./browser.js";
import { changesIn } from "./changes.js";
import { h, note, section } from "./dom.js";
import { topicTraffic } from "./drift.js";
import { editButtons } from "./edits.js";
import { awaited, failure, live } from "./forms.js";
import { lineageOf, missingTopic } from "./lineage.js";
import { isCurrent, refresh } from "./session.js";
import { documentList, topicContents, topicSummary } from "./topic.js";
import { litScene, routeText, trialForm, trialReport } from "./trial.js";

const EXAMPLES = 4;

export class TopicsView {
  #form = trialForm((text) => this.#try(text));
  #browser = new TopicBrowser(this.#form);
  // Each text that was tried has an address of its own, so that Back leads to it.
  #trials = new Map();
  #trial = null;
  #turn = 0;
  element = this.#browser.element;

  show(session) {
    const trial = this.#trials.get(here().view);
    if (trial && trial !== this.#trial) this.#form.elements.text.value = trial.text;
    this.#trial = trial;
    this.#turn++;
    this.#form.hidden = !session.shown.model;
    this.element.classList.toggle("tried", Boolean(trial));
    if (trial) this.#showTrial(session, trial);
    else this.#showTopic(session);
  }

  #showTopic(session) {
    const { outline, isAdmin, isActive } = session;
    const wanted = here().topic;
    const topic = outline.byId.get(wanted) ?? outline.root;
    const canEdit = isAdmin && isActive;
    this.#browser.select(outline, topic);
    if (wanted && !topic.id) return this.#browser.tell(awaited(missingTopic(session, wanted)));
    const documents = viewAddress("documents", { topic: topic.id });
    this.#browser.tell(
      topicSummary(topic),
      canEdit && h("p", h("a", { href: documents }, "Read and search its documents")),
      canEdit && editButtons(session, topic),
      !topic.id && latestChange(session),
      topicContents(topic),
      topic.id
        ? [
            canEdit && live(() => topicTraffic(session, topic)),
            isAdmin && awaited(examples(session, topic)),
            awaited(lineageOf(session, topic.id)),
            !isAdmin && note("An admin also sees this topic's traffic and documents."),
          ]
        : aboutVersion(session.shown),
    );
  }

  #try(text) {
    const view = `trial-${Date.now()}`;
    this.#trials.set(view, { text });
    location.hash = viewAddress(view, { version: here().version });
  }

  /** A text is routed again if the version on show is not the one that answered. */
  async #showTrial(session, trial) {
    const { outline, shown } = session;
    const mine = this.#turn;
    if (trial.shown !== shown) {
      this.#browser.select(outline, outline.root);
      this.#browser.tell(note("Routing…"));
      try {
        if (!(await isCurrent(session))) return refresh();
        Object.assign(trial, { result: await routeText(session, trial.text), shown });
      } catch (error) {
        return mine === this.#turn && this.#browser.tell(h("h2", "Not routed"), failure(error));
      }
      if (mine !== this.#turn) return;
    }
    const clear = () => {
      this.#form.reset();
      this.#form.elements.text.focus();
      location.hash = viewAddress(null, { version: here().version });
    };
    this.#browser.light(outline, litScene(outline, trial.result));
    this.#browser.tell(trialReport(outline, trial, clear));
  }
}

async function examples({ tree, shown }, topic) {
  const query = { limit: EXAMPLES, version: shown.version };
  const { typical, borderline } = await get(adminPath(tree, "topics", topic.id, "examples"), query);
  return [
    documentList("Typical documents", typical),
    documentList("Borderline documents", borderline),
  ];
}

function latestChange(session) {
  const { origin } = session;
  const title = `What version ${origin.version} changed`;
  return origin.base && section(title, awaited(changesIn(session, origin)));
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
