// The Drift view: recent traffic against what the build expected.

import { address, here, viewAddress } from "./address.js";
import { adminPath, get } from "./api.js";
import { columnChart, switcher } from "./chart.js";
import { figures, h, note, section } from "./dom.js";
import { counted, number, percent } from "./format.js";
import { badge, card, cardWith, live } from "./forms.js";
import { DAY_MS, dayOf, periodName } from "./periods.js";
import { topicBars } from "./topic.js";

const DEFAULT_DAYS = 7;
const LENGTHS = [DEFAULT_DAYS, 30, 90];
const LISTED = 15;
export const STATUSES = { routed: "Routed", ambiguous: "Ambiguous", out_of_scope: "Out of scope" };
// Every request is of one of these kinds, so that the parts add up to the total.
const KINDS = Object.entries({ ...STATUSES, unread: "Empty or invalid" });

export function statusBadge(status) {
  const tone = { routed: "good", ambiguous: "warning", out_of_scope: "bad" }[status];
  return tone && badge(tone, STATUSES[status]);
}

function countOf(kind, statuses = {}) {
  return kind === "unread" ? (statuses.empty ?? 0) + (statuses.error ?? 0) : (statuses[kind] ?? 0);
}

function requests({ count, estimated }) {
  return `${estimated ? "about " : ""}${number(count)}`;
}

/** For the side panel. */
export async function topicTraffic({ tree }, topic) {
  const report = await get(adminPath(tree, "drift"), { days: DEFAULT_DAYS });
  const traffic = report.topics.find(({ id }) => id === topic.id);
  const title = `Traffic, last ${report.days} days (UTC)`;
  if (!traffic?.count && traffic?.change !== "shrank") {
    return section(title, note("No request was routed here."));
  }
  const change = { grew: badge("accent", "Grew"), shrank: badge("warning", "Shrank") };
  const share = [percent(traffic.count / report.requests), " ", change[traffic.change]];
  return section(
    title,
    figures(["Requests", requests(traffic)], [`Of all ${number(report.requests)}`, share]),
    traffic.estimated && note("Requests from before a split are shared out by size."),
  );
}

export function driftView(session) {
  const days = LENGTHS.find((length) => length === Number(here().days)) ?? DEFAULT_DAYS;
  return live(async () => {
    return driftCards(session, await get(adminPath(session.tree, "drift"), { days }));
  });
}

function driftCards({ outline }, report) {
  const { days, statuses, requests: total } = report;
  const link = (length) => [`${length} days`, address({ days: length }), length === days];
  const traffic = (...content) =>
    cardWith("Traffic", switcher("Period", LENGTHS.map(link)), content);
  if (!total) {
    return traffic(
      h("p", `Nothing was routed in the last ${days} days.`),
      note("Requests to the routing endpoints are counted here. Texts tried on this page are not."),
    );
  }
  const share = ([kind, label]) => [label, percent(countOf(kind, statuses) / total)];
  return [
    traffic(
      figures(["Requests", number(total)], ...KINDS.map(share)),
      report.out_of_scope_high &&
        h(
          "p.reason",
          `Far more is out of scope than the ${percent(report.expected_out_of_scope_share)} `,
          "expected. There may be a new subject: add such documents, or ",
          h("a", { href: viewAddress("retraining") }, "turn capture on"),
          ", and ",
          h("a", { href: viewAddress("review") }, "see what they are about"),
          ".",
        ),
      dailyChart(report),
    ),
    h(
      "div.pair",
      shifted("Grew", "grew", report, outline),
      shifted("Shrank", "shrank", report, outline),
    ),
  ];
}

function dailyChart({ since, days, daily }) {
  const counts = new Map(daily.map(({ day, statuses }) => [day, statuses]));
  const column = (_, place) => {
    const day = dayOf(Date.parse(since) + place * DAY_MS);
    const parts = KINDS.map(([kind]) => [kind, countOf(kind, counts.get(day))]);
    const detail = parts.map(([, count], at) => `${KINDS[at][1]} ${number(count)}`);
    const name = periodName("day", day);
    return { name, label: `${name}: ${detail.join(", ")}`, parts };
  };
  const caption = (most) => `Busiest day (UTC): ${counted(most, "request")}`;
  return columnChart(Array.from({ length: days }, column), { caption, legend: KINDS });
}

function shifted(title, change, report, outline) {
  const shown = report[change].filter(({ id }) => outline.byId.has(id)).slice(0, LISTED);
  const widest = Math.max(...shown.flatMap((topic) => [topic.share, topic.expected_share]));
  const inScope = report.statuses.routed + report.statuses.ambiguous;
  const row = (topic) => [
    outline.byId.get(topic.id),
    topic.share / widest,
    `${number(Math.round(topic.expected_share * inScope))} → ${requests(topic)}`,
  ];
  return card(
    title,
    note(
      shown.length
        ? "Requests expected from its share of the corpus → requests that came."
        : "No topic, beyond what chance would give.",
    ),
    shown.length > 0 && topicBars(shown.map(row)),
  );
}
