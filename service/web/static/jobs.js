// A tree's latest builds, kept current for as long as they are on the page.

import { viewAddress } from "./address.js";
import { adminPath, get, request } from "./api.js";
import { fill, h, note } from "./dom.js";
import { moment } from "./format.js";
import { badge, failure, form } from "./forms.js";
import { refresh } from "./session.js";

const BUSY_POLL_MS = 500;

function isOpen(job) {
  return job.state === "queued" || job.state === "running";
}

export class JobWatch {
  // The schedule or a colleague may start a job at any time.
  element = h("div.live", { onpoll: () => this.#poll() });
  /** Starts a build. It is disabled while one is open, so that a second click queues nothing. */
  button = h("button.primary");
  #tree;
  #limit;
  #jobs;
  #timer;
  #turn = 0;
  #rows = new Map();
  #list = h("ol.rows");
  #trouble = h("div");

  static async of(tree, limit) {
    const watch = new JobWatch();
    [watch.#tree, watch.#limit] = [tree, limit];
    fill(watch.element, watch.#list, watch.#trouble);
    watch.#show(await watch.#read());
    return watch;
  }

  get isBusy() {
    return this.#jobs.some(isOpen);
  }

  async start(options) {
    const job = await request("POST", adminPath(this.#tree, "rebuild"), options);
    this.#show([job, ...this.#jobs.filter(({ id }) => id !== job.id)].slice(0, this.#limit));
  }

  async #read() {
    return (await get(adminPath(this.#tree, "jobs"), { limit: this.#limit })).items;
  }

  #show(jobs) {
    this.#turn++;
    this.#jobs = jobs;
    this.#rows = new Map(jobs.map((job) => [job.id, this.#rows.get(job.id) ?? new JobRow()]));
    const rows = jobs.map((job) => this.#rows.get(job.id).show(job));
    // Rows are moved only when they must be, since that would take the focus from a button.
    if (rows.some((row, place) => row !== this.#list.children[place])) fill(this.#list, rows);
    fill(this.#trouble, !jobs.length && note("No rebuild has been queued yet."));
    this.button.disabled = this.isBusy;
    clearTimeout(this.#timer);
    if (this.isBusy) this.#timer = setTimeout(() => this.#poll(), BUSY_POLL_MS);
  }

  async #poll() {
    if (!this.element.isConnected) return;
    const [mine, watched] = [this.#turn, this.#jobs.filter(isOpen).map(({ id }) => id)];
    try {
      const jobs = await this.#read();
      if (mine === this.#turn) this.#show(jobs);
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
  const link = (view, text) => h("a", { href: viewAddress(view) }, text);
  if (outcome === "held") return link("versions", `Version ${version} was held for approval.`);
  return [
    `Version ${version} went live. `,
    version > 1 ? link("versions", "See what changed") : link(null, "See the topics"),
  ];
}
