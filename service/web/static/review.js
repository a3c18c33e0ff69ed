// The Review view: one document at a time, answered by keyboard and applied as one batch.

import { adminPath, get } from "./api.js";
import { candidatesCard } from "./candidates.js";
import { correct, correctionCard, LABEL_HELP, labelInput, labelOf } from "./corrections.js";
import { bar, fill, h, note } from "./dom.js";
import { counted, percent } from "./format.js";
import { badge, cardWith, failure, field, form } from "./forms.js";
import { pathName } from "./outline.js";
import { refresh } from "./session.js";
import { excerpt } from "./topic.js";

const BATCH = 20;
const REASONS = {
  unlabelled: "Has no label",
  doubtful: "The router is unsure",
  looks_wrong: "Its label looks wrong",
};

// By tree. Answers outlive a visit to another view, and whatever is published meanwhile.
const queues = new Map();

addEventListener("beforeunload", (event) => {
  if ([...queues.values()].some((queue) => queue.answers.size > 0)) event.preventDefault();
});

export function reviewView(session) {
  if (!queues.has(session.tree)) queues.set(session.tree, new Queue());
  const queue = queues.get(session.tree);
  const applied = (report) => {
    queue.report = report;
    refresh();
  };
  queue.follow(session, applied);
  const { report } = queue;
  const isLatest = [session.summary.version, session.summary.held_version].includes(
    report?.version,
  );
  return [isLatest && correctionCard(report), queue.element, candidatesCard(session, applied)];
}

class Queue {
  element = h("div", { tabindex: -1, autofocus: true, onkeydown: (event) => this.#key(event) });
  /** By document id, a topic's id or a new label's names. */
  answers = new Map();
  report = null;
  #session = null;
  #applied;
  #items = null;
  #place = 0;

  /** A new version has other doubts, and an erasure may have taken a document. */
  async follow(session, applied) {
    const isSame = session.summary.stamp === this.#session?.summary.stamp;
    [this.#session, this.#applied] = [session, applied];
    if (isSame && this.#items) return;
    for (const [id, label] of this.answers) {
      if (typeof label === "string" && !session.outline.byId.has(label)) this.answers.delete(id);
    }
    this.#items = null;
    this.#draw(note("Finding the documents most worth an answer…"));
    try {
      const { items } = await get(adminPath(session.tree, "review"), { limit: BATCH });
      if (session !== this.#session) return;
      this.#items = items;
      const open = items.findIndex(({ id }) => !this.answers.has(id));
      this.#go(open < 0 ? items.length : open);
    } catch (error) {
      this.#draw(failure(error));
    }
  }

  #go(place) {
    this.#place = place;
    const item = this.#items[this.#place];
    this.#draw(item ? this.#question(item) : this.#end());
  }

  #answer(label) {
    this.answers.set(this.#items[this.#place].id, label);
    this.#go(this.#place + 1);
  }

  #draw(content) {
    const count = this.answers.size;
    const submit = async () => {
      const documents = [...this.answers].map(([id, label]) => ({ id, label }));
      const report = await correct(this.#session, documents);
      for (const { id } of documents) this.answers.delete(id);
      this.#items = null;
      this.#applied(report);
    };
    const discard = () => {
      this.answers.clear();
      this.#items ? this.#go(0) : this.#draw(content);
    };
    const action = count ? `Apply ${counted(count, "answer")}` : "Apply";
    const apply = form(
      submit,
      h(
        "div.buttons",
        keyed("a", "button.primary", { disabled: !count }, action),
        count > 0 && h("button", { type: "button", onclick: discard }, "Discard"),
      ),
      h("progress.sending", { "aria-label": "Applying the answers" }),
    );
    const held = this.element.contains(document.activeElement);
    const total = this.#items?.length;
    const move = (key, name, to) => {
      const disabled = to < 0 || to > total;
      return keyed(key, "button", { disabled, onclick: () => this.#go(to) }, name);
    };
    const position = total > this.#place && h("small", `${this.#place + 1} of ${total}`);
    const moves = total > 0 && [
      move("ArrowLeft", "Back", this.#place - 1),
      move("ArrowRight", "Skip", this.#place + 1),
    ];
    fill(this.element, cardWith("Review", [position, moves], content, apply));
    if (held) this.element.focus({ preventScroll: true });
  }

  #question({ id, text, label, reason, suggested }) {
    const { outline } = this.#session;
    const answer = this.answers.get(id);
    const nameOf = (given) => (outline.byId.has(given) ? pathName(outline.byId.get(given)) : null);
    const suggestion = (topic, place) =>
      keyed(
        `${place + 1}`,
        "button",
        { onclick: () => this.#answer(topic.id), "aria-pressed": String(answer === topic.id) },
        h("bdi", nameOf(topic.id) ?? topic.name),
        h("span.size", percent(topic.confidence)),
      );
    const isOther = answer && !suggested.some((topic) => topic.id === answer);
    const value = isOther && (nameOf(answer) ?? answer.join(" › "));
    const other = labelInput(outline, { name: "other", value, "aria-keyshortcuts": "o" });
    return [
      bar(this.#place / this.#items.length),
      h(
        "blockquote.question",
        { "aria-live": "polite" },
        excerpt(text),
        h(
          "div.details",
          badge(reason === "looks_wrong" ? "warning" : "quiet", REASONS[reason]),
          label.length > 0 && h("span", "Labelled ", h("bdi", label.join(" › "))),
          h("bdi", id),
        ),
      ),
      h("div.suggestions", suggested.slice(0, 9).map(suggestion)),
      form(
        (values) => this.#answer(labelOf(outline, values.other)),
        field([h("kbd", "o"), "Another topic"], other, `Enter chooses it. ${LABEL_HELP}`),
      ),
    ];
  }

  #end() {
    if (!this.#items.length) return h("p", "No document needs an answer.");
    return [bar(1), h("p", "That was the last of this batch. Apply your answers to get the next.")];
  }

  #key(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.repeat) return;
    if (event.target.matches("input")) return event.key === "Escape" && this.element.focus();
    const controls = [...this.element.querySelectorAll("[aria-keyshortcuts]")];
    const control = controls.find((each) => each.ariaKeyShortcuts === event.key);
    if (!control) return;
    event.preventDefault();
    if (control.matches("input")) control.focus();
    else control.click();
  }
}

/** A button that shows the key that presses it. */
function keyed(key, selector, attributes, ...content) {
  const cap = h("kbd", { "aria-hidden": "true" }, { ArrowLeft: "←", ArrowRight: "→" }[key] ?? key);
  return h(selector, { ...attributes, "aria-keyshortcuts": key }, cap, content);
}
