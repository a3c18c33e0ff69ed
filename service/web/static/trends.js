// The Trends view: which topics are largest in a period or for a field's value, and which grew.

import { address, here, viewAddress } from "./address.js";
import { adminPath, withQuery } from "./api.js";
import { fieldNames } from "./documents.js";
import { h, note } from "./dom.js";
import { counted, number, percent } from "./format.js";
import { card, cardWith, choice, downloadButton, failure, field, table } from "./forms.js";
import { pathTo } from "./outline.js";
import { daysOf, isPeriod, latestPeriods, periodName, PERIODS, readReport } from "./periods.js";
import { topicBars } from "./topic.js";

const LISTED = 10;
const MOST_COLUMNS = 10;
const MOST_ROWS = 100;

export async function trendsView({ tree, outline }) {
  const [names, report] = await Promise.all([
    fieldNames(tree),
    readReport(tree, here().by, {}).catch((error) => ({ by: here().by, groups: {}, error })),
  ]);
  const { by, groups } = report;
  const picker = (name, pairs, chosen, more) => {
    const onchange = ({ target }) => (location.hash = address({ ...more, [name]: target.value }));
    return choice({ name, onchange }, pairs, chosen);
  };
  const ways = [...Object.entries(PERIODS), ...names.map((name) => [name, name])];
  const byField = field("By", picker("by", ways, by, { group: null }));
  if (!Object.keys(groups).length) {
    const why = report.error ? failure(report.error) : note("This version holds no document.");
    return card("Trends", h("div.pair", byField), why);
  }

  const trends = new Trends(report, outline);
  // A prefix, since a field's value can be blank and a blank part is dropped from the address.
  const group = trends.groups.find((each) => `:${each}` === here().group) ?? trends.groups[0];
  const pairs = trends.groups.map((each) => [`:${each}`, trends.nameOf(each)]);
  return [
    cardWith(
      "Trends",
      downloadButton(withQuery(adminPath(tree, "report.csv"), { by }), `${tree}-report.csv`),
      h("div.pair", byField, field("Look at", picker("group", pairs, `:${group}`))),
      note(
        `${trends.nameOf(group)}: ${counted(groups[group], "document")}. `,
        isPeriod(by) && "Days are UTC. ",
        report.undated > 0 && "A document with no date counts on the day it was added.",
      ),
      report.uncounted > 0 &&
        h(
          "p.reason",
          `Not counted: ${counted(report.uncounted, "document")} with no text, or added since the `,
          h("a", { href: viewAddress("retraining") }, "last build"),
          ".",
        ),
    ),
    h("div.pair", trends.largest(group), trends.grown(group)),
    trends.grid(outline.byId.get(here().topic) ?? outline.root),
  ];
}

class Trends {
  #report;
  #outline;
  #counts;

  constructor(report, outline) {
    this.#report = report;
    this.#outline = outline;
    this.#counts = report.counts.filter(({ topic }) => outline.byId.has(topic));
    const groups = Object.keys(report.groups);
    /** The latest period first, or the commonest value. */
    this.groups = isPeriod(report.by)
      ? groups.toReversed()
      : groups.toSorted((a, b) => report.groups[b] - report.groups[a]);
  }

  nameOf(group) {
    return isPeriod(this.#report.by) ? periodName(this.#report.by, group) : group || "Blank";
  }

  #documentsAddress({ topic, group }) {
    const { by } = this.#report;
    const filters = isPeriod(by) ? daysOf(by, group) : { where: `${by}=${group}` };
    return viewAddress("documents", { topic, ...filters });
  }

  #bars(counts, figure) {
    const widest = Math.max(...counts.map(({ share }) => share));
    const row = (count) => [
      this.#outline.byId.get(count.topic),
      count.share / widest,
      figure(count),
      this.#documentsAddress(count),
    ];
    return counts.length > 0 && topicBars(counts.map(row));
  }

  largest(group) {
    const leaves = this.#counts.filter((count) => count.group === group && count.leaf);
    const first = leaves.sort((a, b) => b.documents - a.documents).slice(0, LISTED);
    const figure = ({ documents, share }) => `${number(documents)} · ${percent(share)}`;
    return card("Largest", note("Leaf topics, with their share."), this.#bars(first, figure));
  }

  grown(group) {
    const gain = (count) => count.share - count.expected_share;
    const grown = this.#counts.filter((count) => count.group === group && count.grew);
    const first = grown.sort((a, b) => gain(b) - gain(a)).slice(0, LISTED);
    const figure = (count) => `${percent(count.expected_share)} → ${percent(count.share)}`;
    const [title, against] = isPeriod(this.#report.by)
      ? ["Grew", "in the periods just before"]
      : ["Stands out", "among the other values"];
    return card(
      title,
      note(first.length ? `Share ${against} → share here.` : "No topic, beyond chance."),
      this.#bars(first, figure),
      grown.length > LISTED && note(`And ${number(grown.length - LISTED)} more, in the CSV file.`),
    );
  }

  /** The subtopics of one topic against the groups. Each row is shaded on its own scale. */
  grid(chosen) {
    const above = chosen.children.length ? chosen : chosen.above;
    const groups = isPeriod(this.#report.by)
      ? latestPeriods(this.#report, MOST_COLUMNS)
      : this.groups.slice(0, MOST_COLUMNS);
    const byTopic = Map.groupBy(this.#counts, ({ topic }) => topic);
    const drill = (topic) => h("a", { href: address({ topic: topic.id }) }, h("bdi", topic.name));
    const row = (topic) => {
      const counts = groups.map((group) => byTopic.get(topic.id)?.find((c) => c.group === group));
      const most = Math.max(...counts.map((count) => count?.documents ?? 0));
      const cell = (count) =>
        h(
          count.grew ? "a.heat.grew" : "a.heat",
          { href: this.#documentsAddress(count), style: { "--heat": count.documents / most } },
          count.grew && "▲ ",
          number(count.documents),
        );
      const name = topic.children.length ? drill(topic) : h("bdi", topic.name);
      return [name, ...counts.map((count) => (count ? cell(count) : h("span.heat.size", "0")))];
    };
    const rest = above.children.length - MOST_ROWS;
    const inTime = isPeriod(this.#report.by);
    const short = (name) =>
      inTime ? name.replace("Week of ", "").replace(/ (?=\d+$)/, "\n") : name;
    const headings = groups.map((group) => short(this.nameOf(group)));
    const grid = table(["Topic", ...headings], above.children.slice(0, MOST_ROWS).map(row));
    grid.classList.toggle("latest", inTime);
    return card(
      pathTo(above).map((step) => (step === above ? h("bdi", step.name) : [drill(step), " › "])),
      note("Choose a topic for its subtopics, or a count for its documents. ▲ is beyond chance."),
      grid,
      rest > 0 && note(`And ${number(rest)} smaller, in the CSV file.`),
    );
  }
}
