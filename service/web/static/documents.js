// The Documents view: a topic's documents, filtered and paged, and their volume over time.

import { address, here, viewAddress } from "./address.js";
import { adminPath, get, withQuery } from "./api.js";
import { columnChart, switcher } from "./chart.js";
import { askForLabel, outcomeOf } from "./corrections.js";
import { fill, h, note } from "./dom.js";
import { STATUSES, statusBadge } from "./drift.js";
import { counted, number } from "./format.js";
import {
  awaited,
  badge,
  cardWith,
  choice,
  downloadButton,
  failure,
  field,
  form,
  topicChoice,
} from "./forms.js";
import { daysOf, isPeriod, latestPeriods, periodName, PERIODS, readReport } from "./periods.js";
import { refresh } from "./session.js";
import { excerpt, pathLink } from "./topic.js";

const PAGE = 25;
const MOST_COLUMNS = 60;

export async function documentsView(session) {
  const { tree, outline } = session;
  const { search, status, since, until, where } = here();
  const topic = outline.byId.get(here().topic) ?? outline.root;
  const filters = { topic: topic.id, search, status, since, until, where };
  const csv = withQuery(adminPath(tree, "documents.csv"), filters);
  return [
    cardWith(
      topic.id ? ["Documents in ", h("bdi", topic.name)] : "All documents",
      downloadButton(csv, `${tree}-documents.csv`),
      filterForm(outline, filters, await fieldNames(tree)),
      awaited(volume(tree, filters)),
    ),
    h("section.card", { "aria-label": "Documents" }, pagedList(session, filters)),
  ];
}

/** The kept columns, as far as the newest documents show them. */
export async function fieldNames(tree) {
  const { items } = await get(adminPath(tree, "documents"), { limit: PAGE });
  return [...new Set(items.flatMap(({ fields }) => Object.keys(fields)))];
}

function filterForm(outline, filters, names) {
  const [, column, value] = filters.where?.match(/^([^=]*)=(.*)$/s) ?? [];
  const submit = ({ column, value, ...rest }) => {
    location.hash = address({ ...rest, where: value && `${column}=${value}` });
  };
  const input = (name, type, given = filters[name]) => h("input", { name, type, value: given });
  const topics = [outline.root, ...outline.topics];
  const statuses = [["", "Any"], ...Object.entries(STATUSES)];
  const columns = [...new Set([...names, column ?? []].flat())].map((name) => [name, name]);
  const isFiltered = Object.values(filters).some(Boolean);
  const element = form(
    submit,
    field("Search", input("search", "search")),
    field("Topic", topicChoice("topic", topics, { chosen: filters.topic, rootLabel: "All" })),
    field("Status", choice({ name: "status" }, statuses, filters.status)),
    field("From", input("since", "date")),
    field("To", input("until", "date")),
    columns.length > 0 && [
      field("Column", choice({ name: "column" }, columns, column)),
      field("Equals", input("value", "text", value)),
    ],
    h(
      "div.buttons",
      h("button.primary", "Filter"),
      isFiltered && h("a.button", { href: viewAddress("documents") }, "Clear"),
    ),
  );
  element.classList.add("filters");
  return element;
}

async function volume(tree, filters) {
  const report = await readReport(tree, isPeriod(here().by) && here().by, filters);
  const { by, groups } = report;
  const periods = latestPeriods(report, MOST_COLUMNS);
  if (!periods.length) return null;
  const sum = (some) => some.reduce((total, period) => total + (groups[period] ?? 0), 0);
  const [total, charted] = [sum(Object.keys(groups)), sum(periods)];
  const column = (period) => ({
    name: periodName(by, period),
    label: `${periodName(by, period)}: ${counted(groups[period] ?? 0, "document")}`,
    parts: [["routed", groups[period] ?? 0]],
    href: address({ ...daysOf(by, period), by: null }),
  });
  const link = ([each, label]) => [label, address({ by: each }), each === by];
  return [
    h(
      "div.heading",
      h("strong", `${counted(total, "document")} in the live version`),
      switcher("Period", Object.entries(PERIODS).map(link)),
    ),
    columnChart(periods.map(column), { caption: (most) => `Busiest ${by} (UTC): ${number(most)}` }),
    charted < total && note(`${number(total - charted)} came earlier than the chart shows.`),
  ];
}

function pagedList(session, filters) {
  const element = h("div.awaited", { tabindex: -1 }, note("Loading…"));
  // `cursors` lead to each page up to the one on show.
  const turn = async (cursors) => {
    const query = { ...filters, limit: PAGE, after: cursors.at(-1) };
    const { items, next_after: next } = await get(adminPath(session.tree, "documents"), query);
    const first = cursors.length * PAGE;
    const button = (label, to) => {
      const onclick = () => show(to).then(() => element.parentElement?.scrollIntoView());
      return h("button", { onclick, disabled: !to }, label);
    };
    const rows = items.map((item) => documentRow(session, item));
    if (!items.length && !cursors.length) return note("No document meets these filters.");
    return [
      h("ol.rows", rows),
      h(
        "div.heading",
        h("small", `${number(first + 1)} to ${number(first + items.length)}, newest first`),
        h(
          "div.buttons",
          button("Newer", cursors.length > 0 && cursors.slice(0, -1)),
          button("Older", next && [...cursors, next]),
        ),
      ),
    ];
  };
  const show = async (cursors) => {
    const held = element.contains(document.activeElement);
    fill(element, await turn(cursors).catch(failure));
    if (held) element.focus({ preventScroll: true });
  };
  show([]);
  return element;
}

function relabel(session, { id, text }) {
  const applied = (report) => refresh(`${outcomeOf(report)}.`);
  const question = { title: "Label a document", action: "Label", applied };
  askForLabel(session, [id], question, excerpt(text));
}

function documentRow(session, item) {
  const { id, text, date, added_at: added, fields, label, status, path, captured } = item;
  const kept = ([name, value]) =>
    h("a", { href: address({ where: `${name}=${value}` }) }, h("bdi", `${name}: ${value}`));
  return h(
    "li",
    h(
      "div",
      excerpt(text),
      h(
        "div.details",
        path.length ? pathLink(path) : h("span", "Waits for the next build"),
        status !== "routed" && statusBadge(status),
        label.length > 0 && badge("accent", "Labelled"),
        captured && badge("quiet", "Captured"),
        h("span", date ? date.slice(0, 10) : `Added ${added.slice(0, 10)}`),
        h("bdi", id),
        Object.entries(fields).map(kept),
        h("button.link", { onclick: () => relabel(session, item) }, "Set label"),
      ),
    ),
  );
}
