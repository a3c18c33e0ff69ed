// The Drift view: recent traffic against what the build expected.

import { address, here } from "./address.js";
import { adminPath, get } from "./api.js";
import { bar, figures, h, note } from "./dom.js";
import { counted, number, percent } from "./format.js";
import { badge, card } from "./forms.js";
import { topicLink } from "./topic.js";

export const DEFAULT_DAYS = 7;
const PERIODS = [DEFAULT_DAYS, 30, 90];
const STATUSES = { routed: "Routed", ambiguous: "Ambiguous", out_of_scope: "Out of scope" };
const LISTED = 15;
const DAY_MS = 86_400_000;

export function changeBadge({ change }) {
  return { grew: badge("accent", "Grew"), shrank: badge("warning", "Shrank") }[change];
}

export async function driftView({ tree, outline }) {
  const days = PERIODS.find((period) => period === Number(here().days)) ?? DEFAULT_DAYS;
  const report = await get(adminPath(tree, "drift"), { days });
  const period = (length) =>
    h(
      "a",
      { href: address({ days: length }), "aria-current": length === days && "true" },
      `${length} days`,
    );
  const periods = h("nav.periods", { "aria-label": "Period" }, PERIODS.map(period));
  if (!report.requests) {
    const why =
      "Requests to the routing endpoints are counted here. Texts tried on this page are not.";
    return card(
      "Traffic",
      periods,
      h("p", `Nothing was routed in the last ${days} days.`),
      note(why),
    );
  }
  const warning =
    "Far more is out of scope than expected. There may be a new subject: add such documents and rebuild.";
  return [
    card(
      "Traffic",
      periods,
      figures(
        ["Requests", number(report.requests)],
        ["Routed to a leaf", percent((report.statuses.routed ?? 0) / report.requests)],
        [
          `Out of scope (${percent(report.expected_out_of_scope_share)} expected)`,
          percent(report.out_of_scope_share),
        ],
      ),
      report.out_of_scope_high && h("p.reason", warning),
      dailyChart(report),
    ),
    h("div.pair", shifted("Grew", report.grew, outline), shifted("Shrank", report.shrank, outline)),
  ];
}

function dailyChart({ since, days, daily }) {
  const counts = new Map(daily.map(({ day, statuses }) => [day, statuses]));
  const dates = Array.from({ length: days }, (_, place) =>
    new Date(Date.parse(since) + place * DAY_MS).toISOString().slice(0, 10),
  );
  const parts = (date) =>
    Object.keys(STATUSES).map((status) => [status, counts.get(date)?.[status] ?? 0]);
  const total = (date) => parts(date).reduce((sum, [, count]) => sum + count, 0);
  const most = Math.max(...dates.map(total), 1);
  const column = (date) => {
    const detail = parts(date).map(([status, count]) => `${STATUSES[status]} ${number(count)}`);
    const label = `${date}: ${detail.join(", ")}`;
    const part = ([status, count]) =>
      h(`span.${status}`, { style: { height: `${(100 * count) / most}%` } });
    return h("div", { role: "img", title: label, "aria-label": label }, parts(date).map(part));
  };
  const key = ([status, label]) => h("li", h(`span.swatch.${status}`), label);
  return h(
    "div.daily",
    h(
      "div.heading",
      h("ul.legend", Object.entries(STATUSES).map(key)),
      h("small", `Busiest day: ${counted(most, "request")}`),
    ),
    h("div.days", dates.map(column)),
    h("div.heading", h("small", dates[0]), h("small", dates.at(-1))),
  );
}

function shifted(title, topics, outline) {
  const shown = topics.filter(({ id }) => outline.byId.has(id)).slice(0, LISTED);
  const widest = Math.max(...shown.flatMap((topic) => [topic.share, topic.expected_share]));
  const row = ({ id, share, expected_share: expected }) =>
    h(
      "li",
      { style: { "--hue": outline.byId.get(id).hue } },
      topicLink(outline.byId.get(id)),
      h("span.size", `${percent(expected)} → ${percent(share)}`),
      bar(share / widest),
    );
  return card(
    title,
    note(
      shown.length
        ? "Share of the corpus → share of the traffic."
        : "No topic, beyond what chance would give.",
    ),
    shown.length > 0 && h("ul.bars", shown.map(row)),
  );
}
