// A file's columns, each with its first cells and the part that it is to play.

import { fill, h, note, quoted } from "./dom.js";
import { choice, field } from "./forms.js";

const SAMPLES = 3;
const LABELS = ["label 1", "label 2", "label 3", "label 4"];
const ROLES = [
  ["", "Ignore"],
  ["text", "Text"],
  ["id", "Id"],
  ["date", "Date"],
  ["keep", "Keep, to filter by"],
  ...LABELS.map((role, level) => [role, level ? `Label, level ${level + 1}` : "Label"]),
];
const DAY_ORDERS = [
  ["", "Found from the file"],
  ["true", "Day first: 1 February"],
  ["false", "Month first: January 2"],
];

export class ColumnRoles {
  /** Whether the reader has changed any of the server's choices. */
  isChosen = false;
  #columns;
  #dayFirst;
  #dayField;
  #unread = h("p.reason");

  constructor({ format, columns, rows, choice: found, day_first: dayFirst, question }) {
    const date = found?.date ?? found?.dates[0];
    const chosen = { text: found?.text, id: [found?.id], date: [date], keep: found?.keep };
    const roleOf = (name) => Object.keys(chosen).find((role) => chosen[role]?.includes(name));
    // A remembered path into nested fields is in no list of columns.
    const nested = Object.values(chosen)
      .flat()
      .filter((name) => name && !columns.includes(name));
    this.#columns = [...columns, ...nested].map((name, place) => ({
      name,
      given: columns.indexOf(name) === columns.lastIndexOf(name) && name ? name : `${place + 1}`,
      samples: rows.map((row) => row[place]).filter(Boolean),
      looksLikeLabels: found?.categories.includes(name),
      select: choice({ "aria-label": `Use of ${name}` }, ROLES, roleOf(name)),
    }));
    this.#dayFirst = choice({}, DAY_ORDERS, String(dayFirst));
    this.#dayField = field("Read a date such as 01/02/2026 as", this.#dayFirst);
    this.element = h(
      "div.awaited",
      { onchange: ({ target }) => this.#changed(target) },
      h("p", h("strong", `Read as ${format}. `), "Choose what each column is for."),
      question && h("p.reason", question),
      h("ol.rows.roles", this.#columns.map(columnRow)),
      note(
        "Several text columns are joined. Labels become topics; their levels go from coarse to fine.",
      ),
      this.#unread,
      h("div.pair", this.#dayField),
    );
    this.#changed();
  }

  #having(role) {
    return this.#columns.filter(({ select }) => select.value === role).map(({ given }) => given);
  }

  /** Only text and kept columns can be several, so another role moves to its latest column. */
  #changed(target) {
    this.isChosen = Boolean(target);
    for (const { select } of this.#columns) {
      const isRival = select !== target && select.value === target?.value;
      if (isRival && !["text", "keep"].includes(select.value)) select.value = "";
    }
    this.#dayField.parentElement.hidden = !this.#having("date").length;
    const offered = this.#columns.find((each) => each.looksLikeLabels && !each.select.value);
    this.#unread.hidden = !offered || LABELS.some((role) => this.#having(role).length);
    fill(this.#unread, "No labels will be read. ", quoted(offered?.name), " could hold them.");
  }

  /** The choices as the server takes them. "none" keeps it from choosing a column itself. */
  query() {
    if (!this.#having("text").length) throw new Error("Choose the column that holds the text.");
    const orNone = (role) => (this.#having(role).length ? this.#having(role) : "none");
    return {
      text_columns: this.#having("text"),
      id_column: orNone("id"),
      date_column: orNone("date"),
      keep_columns: orNone("keep"),
      label_columns: LABELS.flatMap((role) => this.#having(role)),
      day_first: this.#dayFirst.value,
    };
  }
}

function columnRow({ name, samples, looksLikeLabels, select }) {
  const cells = [...new Set(samples)].slice(0, SAMPLES);
  return h(
    "li",
    h(
      "div",
      h("p", h("strong", h("bdi", name)), looksLikeLabels && h("small", "Could be a label")),
      cells.map((cell) => h("small.sample", h("bdi", cell))),
    ),
    select,
  );
}
