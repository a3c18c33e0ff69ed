// Days, ISO weeks and months in UTC, spelled as a report spells them: 2026-01-31, 2026-W05, 2026-01.

import { adminPath, get } from "./api.js";

export const DAY_MS = 86_400_000;
export const PERIODS = { month: "Month", week: "Week", day: "Day" };
// Fewer columns than this show no trend, so a shorter period is tried.
const ENOUGH_PERIODS = 4;

export function isPeriod(by) {
  return Object.hasOwn(PERIODS, by);
}

export function dayOf(time) {
  return new Date(time).toISOString().slice(0, 10);
}

function mondayOf(time) {
  return time - ((new Date(time).getUTCDay() + 6) % 7) * DAY_MS;
}

function startOf(period) {
  const [year, week] = period.split("-W");
  if (!week) return Date.parse(period);
  return mondayOf(Date.parse(`${year}-01-04`)) + (week - 1) * 7 * DAY_MS;
}

function periodAt(by, time) {
  if (by !== "week") return dayOf(time).slice(0, by === "day" ? 10 : 7);
  // A week belongs to the year of its Thursday.
  const year = dayOf(mondayOf(time) + 3 * DAY_MS).slice(0, 4);
  const week = (mondayOf(time) - startOf(`${year}-W01`)) / (7 * DAY_MS) + 1;
  return `${year}-W${String(week).padStart(2, "0")}`;
}

/** The first and last day, as filters. */
export function daysOf(by, period) {
  const start = startOf(period);
  const next = startOf(periodAt(by, start + { day: 1, week: 7, month: 31 }[by] * DAY_MS));
  return { since: dayOf(start), until: dayOf(next - DAY_MS) };
}

export function periodName(by, period) {
  const parts = { year: "numeric", month: "short", day: by === "month" ? undefined : "numeric" };
  const date = new Date(startOf(period)).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });
  return by === "week" ? `Week of ${date}` : date;
}

/** A report's last periods, `most` at most, with those between that have no document. */
export function latestPeriods({ by, groups }, most) {
  const known = Object.keys(groups);
  const periods = known.slice(-1);
  while (periods.length < most && periods[0] > known[0]) {
    periods.unshift(periodAt(by, startOf(periods[0]) - DAY_MS));
  }
  return periods;
}

/** Documents by topic and by `by`, or else by the longest period that shows a trend. */
export async function readReport(tree, by, filters) {
  let report;
  for (const each of by ? [by] : Object.keys(PERIODS)) {
    report = await get(adminPath(tree, "report"), { ...filters, by: each });
    const count = by ? 0 : latestPeriods(report, ENOUGH_PERIODS).length;
    if (count === 0 || count === ENOUGH_PERIODS) break;
  }
  return report;
}
