// The Retraining view: start a rebuild, watch it, set the schedule, and choose the settings.

import { adminPath, get, request } from "./api.js";
import { fill, h, note } from "./dom.js";
import { counted, moment, number } from "./format.js";
import { ask, card, check, field, form, live } from "./forms.js";
import { JobWatch } from "./jobs.js";
import { refresh } from "./session.js";
import { settingsCard } from "./settings.js";

const RECENT_JOBS = 8;
// A worker looks for due builds several times a second, but the reader's clock may be off.
const OVERDUE_MS = 60_000;
const CRON_HELP = "Such as @daily, or 0 3 * * 1.";

export async function retrainingView(session) {
  const [watch, schedule, settings] = await Promise.all([
    JobWatch.of(session.tree, RECENT_JOBS),
    get(adminPath(session.tree, "schedule")),
    get(adminPath(session.tree, "settings")),
  ]);
  return [
    h("div.pair", rebuildCard(session, watch), scheduleCard(session, schedule)),
    card("Recent builds", watch.element),
    settingsCard(session, settings),
  ];
}

function rebuildCard(session, watch) {
  const { tree, summary, shown } = session;
  const stored = shown && storedCount(shown.options);
  const submit = async ({ fresh, topics, forget }) => {
    const count = topics ? Number(topics) : forget && "auto";
    const options = { fresh: Boolean(fresh), topics: count };
    const mayUndo = shown && (fresh || count);
    if (mayUndo && (await get(adminPath(tree, "edits"), { limit: 1 })).items.length > 0) {
      confirmRebuild(watch, options);
    } else {
      await watch.start(options);
    }
  };
  const placeholder = shown ? `Start from the present ${summary.topics}` : "Chosen from the data";
  const count = h("input", { type: "number", name: "topics", min: 1, max: 20_000, placeholder });
  const outcome = summary.rolled_back
    ? "The tree was rolled back, so the result will wait for your approval."
    : "Topics keep their ids, and a large change waits for your approval.";
  return card(
    "Rebuild",
    live(() =>
      note(`From the ${counted(session.summary.documents, "stored document")}. `, shown && outcome),
    ),
    form(
      submit,
      h(
        "details",
        h("summary", "Options"),
        field("Number of leaf topics", count, stored && `A fresh build uses the stored ${stored}.`),
        stored && check("Forget that, and choose from the data", { name: "forget" }),
        shown && check("Start afresh, without the present topics", { name: "fresh" }),
        shown &&
          !summary.rolled_back &&
          note("A new count or a fresh start goes live however many documents it moves."),
      ),
      h("div.buttons", fill(watch.button, shown ? "Rebuild now" : "Build now")),
    ),
  );
}

function storedCount({ topics, levels, cut, height }) {
  const count = levels?.at(-1) ?? topics;
  if (count) return `count of ${number(count)}`;
  return (cut !== null || height !== null) && "cut of the dendrogram";
}

function confirmRebuild(watch, options) {
  ask(
    { title: "This rebuild can undo edits", action: "Rebuild", submit: () => watch.start(options) },
    h(
      "p",
      "The documents are clustered again. ",
      options.topics && "A new count undoes merges and splits. ",
      "A name or a move is lost if its topic is not found again.",
    ),
    note("Locked topics stay as they are, and you can roll back afterwards."),
  );
}

function nextRebuild({ cron, next_run: time }) {
  if (!cron) return note("No rebuild is scheduled.");
  if (Date.now() - Date.parse(time) < OVERDUE_MS) {
    return note(`Next rebuild: ${moment(time)}, your time.`);
  }
  return h(
    "p.reason",
    `Overdue since ${moment(time)}, your time. No worker has been free to start it.`,
  );
}

function scheduleCard({ tree }, schedule) {
  const path = adminPath(tree, "schedule");
  const submit = async ({ cron, timezone, stop }) => {
    await (stop ? request("DELETE", path) : request("PUT", path, { cron, timezone }));
    refresh(stop ? "The schedule is off." : "The schedule is set.");
  };
  const zone = schedule.cron ? schedule.timezone : Intl.DateTimeFormat().resolvedOptions().timeZone;
  const text = (name, value, more) =>
    h("input", { name, value, required: true, spellcheck: "false", ...more });
  const zones = Intl.supportedValuesOf("timeZone").map((value) => h("option", { value }));
  const crons = ["@daily", "@weekly", "@monthly"].map((value) => h("option", { value }));
  return card(
    "Schedule",
    live(() => get(path).then(nextRebuild)),
    form(
      submit,
      h(
        "div.pair",
        field("Cron expression", text("cron", schedule.cron, { list: "crons" }), CRON_HELP),
        field("Time zone", text("timezone", zone, { list: "zones" })),
      ),
      h("datalist", { id: "crons" }, crons),
      h("datalist", { id: "zones" }, zones),
      h(
        "div.buttons",
        h("button", "Save schedule"),
        schedule.cron &&
          h("button", { name: "stop", value: "yes", formnovalidate: true }, "Turn off"),
      ),
    ),
  );
}
