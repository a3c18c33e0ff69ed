// The Retraining view: start a rebuild, watch it, and set the schedule.

import { address } from "./address.js";
import { adminPath, get, request } from "./api.js";
import { fill, h, note } from "./dom.js";
import { counted, moment } from "./format.js";
import { badge, card, failure, field, form } from "./forms.js";
import { refresh } from "./session.js";

const RECENT_JOBS = 8;
const BUSY_POLL_MS = 500;
// The schedule or a colleague may start a job at any time.
const IDLE_POLL_MS = 5000;

export async function retrainingView(session) {
  const [jobs, schedule] = await Promise.all([
    recentJobs(session),
    get(adminPath(session.tree, "schedule")),
  ]);
  const watch = new JobWatch(session, jobs);
  return [
    h("div.pair", rebuildCard(session, watch), scheduleCard(session, schedule)),
    card("Recent builds", watch.element),
  ];
}

async function recentJobs({ tree }) {
  return (await get(adminPath(tree, "jobs"), { limit: RECENT_JOBS })).items;
}

function rebuildCard({ tree, summary }, watch) {
  const submit = async ({ fresh, topics }) => {
    const options = { fresh: Boolean(fresh), topics: topics ? Number(topics) : undefined };
    watch.follow(await request("POST", adminPath(tree, "rebuild"), options));
  };
  const count = h("input", {
    type: "number",
    name: "topics",
    min: 1,
    placeholder: "Chosen from the data",
  });
  return card(
    "Rebuild",
    note(
      `From the ${counted(summary.documents, "stored document")}. `,
      summary.version && "Topics keep their ids, and a large change waits for your approval.",
    ),
    form(
      submit,
      h(
        "details",
        h("summary", "Options"),
        field("Number of leaf topics", count),
        h(
          "label.check",
          h("input", { type: "checkbox", name: "fresh" }),
          "Start afresh, without the present topics",
        ),
        note("With either option, the result goes live at once."),
      ),
      h("div.buttons", h("button.primary", "Rebuild now")),
    ),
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
  return card(
    "Schedule",
    note(
      schedule.cron
        ? `Next rebuild: ${moment(schedule.next_run)}, your time.`
        : "No rebuild is scheduled.",
    ),
    form(
      submit,
      h(
        "div.pair",
        field("Cron expression", text("cron", schedule.cron, { placeholder: "0 3 * * *" })),
        field("Time zone", text("timezone", zone, { list: "zones" })),
      ),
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

function isOpen(job) {
  return job.state === "queued" || job.state === "running";
}

/** The list of recent jobs, kept current for as long as it is on the page. */
class JobWatch {
  element = h("div");
  #session;
  #jobs;
  #timer;
  #rows = new Map();
  #list = h("ol.rows");
  #trouble = h("div");

  constructor(session, jobs) {
    this.#session = session;
    fill(this.element, this.#list, this.#trouble);
    this.#show(jobs);
  }

  follow(job) {
    this.#show([job, ...this.#jobs.filter(({ id }) => id !== job.id)]);
  }

  #show(jobs) {
    this.#jobs = jobs;
    this.#rows = new Map(jobs.map((job) => [job.id, this.#rows.get(job.id) ?? new JobRow()]));
    const rows = jobs.map((job) => this.#rows.get(job.id).show(job));
    // Rows are moved only when they must be, since that would take the focus from a button.
    if (rows.some((row, place) => row !== this.#list.children[place])) fill(this.#list, rows);
    fill(this.#trouble, !jobs.length && note("No rebuild has been queued yet."));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#poll(), jobs.some(isOpen) ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  async #poll() {
    if (!this.element.isConnected) return;
    const watched = this.#jobs.filter(isOpen).map(({ id }) => id);
    try {
      this.#show(await recentJobs(this.#session));
    } catch (error) {
      this.#show(this.#jobs);
      fill(this.#trouble, failure(error));
    }
    if (this.#jobs.some((job) => watched.includes(job.id) && job.state === "succeeded")) refresh();
  }
}

const STATES = {
  queued: ["quiet", "Queued"],
  running: ["accent", "Running"],
  succeeded: ["good", "Succeeded"],
  failed: ["bad", "Failed"],
  cancelled: ["quiet", "Cancelled"],
};

class JobRow {
  #id;
  #state = h("div");
  #cancel = form(
    () => request("POST", `v1/admin/jobs/${encodeURIComponent(this.#id)}/cancel`),
    h("button", "Cancel"),
  );
  #element = h("li", this.#state, this.#cancel);
  #shown;

  show(job) {
    if (this.#shown === JSON.stringify(job)) return this.#element;
    this.#shown = JSON.stringify(job);
    this.#id = job.id;
    this.#cancel.hidden = !isOpen(job);
    const origin = job.trigger === "schedule" ? "On schedule" : "On request";
    fill(
      this.#state,
      h("p", badge(...STATES[job.state]), h("span", jobSentence(job))),
      job.state === "running" &&
        h("progress", { value: job.progress, "aria-label": "Progress of this stage" }),
      h("small", `${origin} · ${moment(job.queued_at)}`),
    );
    return this.#element;
  }
}

function jobSentence({ state, stage, error, outcome, version }) {
  if (state === "queued") return "Waiting for a worker.";
  if (state === "running") return `Stage: ${stage ?? "starting"}`;
  if (state !== "succeeded") return error;
  if (outcome === "unchanged") return "Nothing had changed, so no version was made.";
  if (outcome === "activated") return `Version ${version} went live.`;
  return h(
    "a",
    { href: address({ view: "versions" }) },
    `Version ${version} was held for approval.`,
  );
}
