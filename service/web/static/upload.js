// The view that adds a file: see how it is read, choose its columns, add it, and watch the build.
// A tree file is imported instead.

import { here, viewAddress } from "./address.js";
import { adminPath, request, withQuery } from "./api.js";
import { ColumnRoles } from "./columns.js";
import { figures, fill, h, note } from "./dom.js";
import { counted, number } from "./format.js";
import { card, cardWith, check, choice, failure, field, form } from "./forms.js";
import { JobWatch } from "./jobs.js";
import { refresh } from "./session.js";

const FORMATS = ["csv", "tsv", "jsonl", "json", "mbox", "ris", "wos", "bibtex", "lines"];

// Kept here, so that the page can follow the server without losing the chosen file.
let upload = null;

addEventListener("hashchange", () => {
  if (upload?.added) upload = null;
});

export async function uploadView(session) {
  const tree = here().tree ?? "default";
  if (upload?.tree !== tree) upload = new Upload(tree, session.access.max_upload_bytes);
  return upload.added && session.tree ? addedCards(upload) : upload.element;
}

class Upload {
  /** The server's reply, once the file is added. */
  added = null;
  isBuilt = false;
  #limit;
  #turn = 0;
  #roles = null;
  #file = h("input", { type: "file", onchange: () => this.#preview() });
  #name = h("input", {
    required: true,
    spellcheck: "false",
    onchange: () => this.#roles?.isChosen || this.#preview(),
  });
  #read = h("div.awaited");
  #reading = readingOptions(() => this.#preview());
  #overwrite = check("Replace the stored texts of these ids", { name: "overwrite" });
  #steps = h(
    "div.awaited",
    { hidden: true },
    this.#read,
    this.#reading,
    check("Skip broken rows, and count them", { name: "skip_bad_rows" }),
    this.#overwrite,
    h(
      "div.buttons",
      h("button.primary", { name: "build", value: "yes" }, "Add and build"),
      h("button", "Add without building"),
    ),
    h("progress.sending", { "aria-label": "Adding the file" }),
  );
  #importing = h(
    "div.awaited",
    { hidden: true },
    h("p", "This is a tree file. It becomes the tree's next version, with the same topic ids."),
    h("div.buttons", h("button.primary", "Import")),
    h("progress.sending", { "aria-label": "Importing the file" }),
  );

  constructor(tree, limit) {
    this.tree = this.#name.value = tree;
    this.#limit = limit;
    this.#overwrite.hidden = true;
    const formats = "CSV, Excel, JSON, Parquet, mail or a zip archive of texts";
    this.element = card(
      "Add a file",
      form(
        (values) => (this.#importing.hidden ? this.#add(values) : this.#import()),
        h(
          "div.pair",
          field("Tree", this.#name, "A new name makes a new tree."),
          field("File", this.#file, `${formats}, up to ${size(limit)}. Or a .tree file.`),
        ),
        this.#steps,
        this.#importing,
      ),
    );
  }

  #send(path, query) {
    const [file] = this.#file.files;
    if (file.size > this.#limit) {
      throw new Error(`The file is ${size(file.size)}, and the limit is ${size(this.#limit)}.`);
    }
    const given = [...this.#reading.querySelectorAll("[name]")].map((c) => [c.name, c.value]);
    const options = { ...Object.fromEntries(given), ...query, name: file.name };
    return request("POST", withQuery(adminPath(this.#name.value.trim(), ...path), options), file);
  }

  async #preview() {
    const mine = ++this.#turn;
    this.#roles = null;
    this.#overwrite.hidden = true;
    this.#overwrite.control.checked = false;
    const file = this.#name.value.trim() && this.#file.files[0];
    this.#importing.hidden = !file?.name?.endsWith(".tree");
    this.#steps.hidden = !file || !this.#importing.hidden;
    if (this.#steps.hidden) return;
    fill(this.#read, note("Reading…"));
    try {
      const preview = await this.#send(["files", "preview"]);
      if (mine !== this.#turn) return;
      this.#roles = new ColumnRoles(preview);
      fill(this.#read, this.#roles.element);
    } catch (error) {
      if (mine !== this.#turn) return;
      fill(this.#read, failure(error));
      this.#offer(error);
    }
  }

  /** Bring out the controls that would answer a refusal. */
  #offer({ options = [] }) {
    if (options.includes("overwrite")) this.#overwrite.hidden = false;
    if (options.some((name) => this.#reading.querySelector(`[name="${name}"]`))) {
      this.#reading.open = true;
    }
  }

  async #import() {
    const path = adminPath(this.#name.value.trim(), "import");
    const { tree, outcome, version, imported } = await request("POST", path, this.#file.files[0]);
    const isHeld = outcome === "held";
    upload = null;
    history.pushState(null, "", viewAddress(isHeld && "versions", { tree }));
    const state = isHeld ? "is waiting for approval" : "is live";
    refresh(`Version ${version} ${state}.${imported ? "" : " The file held no documents."}`);
  }

  async #add({ build, skip_bad_rows: skip, overwrite }) {
    if (!this.#roles) throw new Error("The file has not been read yet.");
    const query = { ...this.#roles.query(), skip_bad_rows: Boolean(skip) };
    try {
      this.added = await this.#send(["files"], { ...query, overwrite: Boolean(overwrite) });
    } catch (error) {
      this.#offer(error);
      throw error;
    }
    this.tree = this.added.imported.tree;
    if (build) await request("POST", adminPath(this.tree, "rebuild"));
    this.isBuilt = Boolean(build);
    history.replaceState(null, "", viewAddress("upload", { tree: this.tree }));
    refresh();
  }
}

function size(bytes) {
  const [unit, scale] = bytes < 2 ** 20 ? ["kB", 2 ** 10] : ["MB", 2 ** 20];
  return `${number(Math.ceil(bytes / scale))} ${unit}`;
}

function readingOptions(onchange) {
  const found = ["", "Automatic"];
  const text = (name, placeholder) => h("input", { name, placeholder, spellcheck: "false" });
  const headers = [found, ["true", "Names the columns"], ["false", "Is a document"]];
  return h(
    "details",
    { onchange },
    h("summary", "Read it another way"),
    h(
      "div.filters",
      field("Format", choice({ name: "format" }, [found, ...FORMATS.map((each) => [each, each])])),
      field("First row", choice({ name: "header" }, headers)),
      field("Encoding", text("encoding", "utf-8, cp1252")),
      field("Delimiter", text("delimiter", "; or tab")),
      field("Quote", text("quote", "' or none")),
      field("Sheet", text("sheet")),
    ),
  );
}

async function addedCards({ tree, added: { imported, rows }, isBuilt }) {
  const another = () => {
    upload = null;
    refresh();
  };
  const count = (label, value) => value > 0 && [label, number(value)];
  const tally = (kind, { count: total, rows: first }) =>
    total > 0 &&
    note(counted(total, `${kind} row`), `: ${first.join(", ")}`, total > first.length ? "…" : ".");
  const leftOut = ([kind, names]) => note(`Left out ${kind}: ${number(names.length)}.`);
  const watch = isBuilt && (await JobWatch.of(tree, 1));
  return [
    cardWith(
      "The file was added",
      h("button", { onclick: another }, "Add another file"),
      figures(
        ["Rows read", number(rows.read)],
        ["Added", number(imported.added)],
        count("Changed", imported.changed),
        count("Unchanged", imported.unchanged),
        count("Skipped as erased", imported.erased),
        ["In the tree", number(imported.documents)],
      ),
      ["empty", "repeated", "skipped"].map((kind) => tally(kind, rows[kind])),
      rows.reasons.slice(0, 10).map((reason) => note(reason)),
      Object.entries(rows.left_out).map(leftOut),
      !watch &&
        h(
          "p",
          "Routing changes with the ",
          h("a", { href: viewAddress("retraining") }, "next build"),
          ".",
        ),
    ),
    watch && card("Build", watch.element),
  ];
}
