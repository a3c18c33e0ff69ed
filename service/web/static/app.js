// The served page: reads the session, and shows the view that the address names.

import { accessButtons, askForAdminToken, tokenPage } from "./access.js";
import { address, here } from "./address.js";
import { masthead } from "./browser.js";
import { fill, h, note } from "./dom.js";
import { driftView } from "./drift.js";
import { counted } from "./format.js";
import { card, failure } from "./forms.js";
import { retrainingView } from "./retraining.js";
import { isStale, readSession, refresh } from "./session.js";
import { TopicsView } from "./topics.js";
import { versionsView } from "./versions.js";

const ADMIN_VIEWS = new Map([
  ["versions", ["Versions", versionsView]],
  ["retraining", ["Retraining", retrainingView]],
  ["drift", ["Drift", driftView]],
]);
const FOLLOW_MS = 5000;
const ANNOUNCED_MS = 5000;

const chooser = h("div.chooser");
const tabs = h("nav.tabs", { "aria-label": "Views" });
const account = h("div.account");
const notice = h("div.notice");
const main = h("main", { tabindex: -1 });
const announcer = h("div.announcer", { role: "status" });
const topics = new TopicsView();
let session = null;
let turn = 0;

/** Show what the address names. A slow reply never overwrites what was asked for after it. */
async function show() {
  const mine = ++turn;
  try {
    const read = await readSession(session);
    // A link to a topic names its tree, whichever tree happens to be first on another day.
    if (mine === turn && read.tree) history.replaceState(null, "", address({ tree: read.tree }));
    const page = await pageFor(read);
    if (mine !== turn) return;
    session = read;
    showFrame();
    if (page) fill(main, h("div.page", page));
    else showTopics();
  } catch (error) {
    if (mine !== turn) return;
    session = null;
    const again = h("button.primary", { onclick: () => refresh() }, "Try again");
    const buttons = h("div.buttons", h("a.button", { href: "#" }, "Go to the start"), again);
    fill(main, h("div.page", card("This cannot be shown", failure(error), buttons)));
  }
}

function showTopics() {
  if (!topics.element.isConnected) fill(main, topics.element);
  topics.show(session);
}

/** The content of the page, or null for the Topics view. */
function pageFor(read) {
  const [title, view] = ADMIN_VIEWS.get(here().view) ?? [];
  if (read.access.role === "none") return tokenPage();
  if (!read.summary) return noTree(read);
  if (view && !read.isAdmin) {
    const signIn = h(
      "button.primary",
      { onclick: () => askForAdminToken(read) },
      "Sign in as admin",
    );
    return card(title, note("This view is for admins."), h("div.buttons", signIn));
  }
  if (!read.shown && view !== retrainingView) return noVersion(read);
  return view ? view(read) : null;
}

function noTree({ trees }) {
  const { tree } = here();
  const option = /^[\w.-]+$/.test(tree ?? "") && tree !== "default" ? ` --tree ${tree}` : "";
  return card(
    trees.length ? ["There is no tree named ", h("q", tree)] : "There is no tree yet",
    h("p", "Build one from a CSV, JSON Lines or Excel file, or from a folder of texts:"),
    h("pre", `topictree build tickets.csv${option}`),
    note("Run it with the same database as this server, and the tree will appear here. ", [
      "You can also send documents through the ",
      h("a", { href: "docs" }, "HTTP API"),
      ".",
    ]),
  );
}

function noVersion({ tree, summary }) {
  return card(
    "This tree has not been built yet",
    h("p", `It holds ${counted(summary.documents, "document")}. Build it from the command line:`),
    h("pre", `topictree build --tree ${tree}`),
    h("p", "Or ", h("a", { href: address({ view: "retraining" }) }, "start a build here"), "."),
  );
}

function showFrame() {
  const { trees, tree, summary, shown, isAdmin, isActive } = session;
  const view = ADMIN_VIEWS.has(here().view) ? here().view : null;
  const held = [chooser, tabs].find((part) => part.contains(document.activeElement));
  const tab = (name, label) => {
    const href = address({ view: name, days: null, ...(name && { version: null }) });
    return h("a", { href, "aria-current": name === view && "page" }, label);
  };
  document.title = tree ? `${tree} · topictree` : "topictree";
  fill(
    chooser,
    trees.length > 0 && treeChoice(trees, tree),
    shown && h("span.badge", `Version ${shown.version}`),
  );
  fill(
    tabs,
    isAdmin &&
      summary && [tab(null, "Topics"), [...ADMIN_VIEWS].map(([name, [label]]) => tab(name, label))],
  );
  fill(account, h("a", { href: "docs" }, "API"), accessButtons(session));
  held?.querySelector("select, [aria-current]")?.focus();

  if (shown && !isActive) {
    const back = h("a", { href: address({ version: null }) }, `Go to version ${summary.version}`);
    fill(notice, `You are looking at version ${shown.version}, which is not live. `, back);
  } else if (isAdmin && summary?.held_version && view !== "versions") {
    const review = h("a", { href: address({ view: "versions" }) }, "See what it would change");
    fill(notice, `Version ${summary.held_version} is waiting for approval. `, review);
  } else {
    fill(notice);
  }
}

function treeChoice(trees, chosen) {
  if (trees.length === 1 && chosen) return h("strong", chosen);
  const onchange = (event) => (location.hash = new URLSearchParams({ tree: event.target.value }));
  return h(
    "select",
    { "aria-label": "Tree", onchange },
    !chosen && h("option", { disabled: true, selected: true }, "Choose a tree"),
    trees.map(({ tree }) => h("option", { selected: tree === chosen }, tree)),
  );
}

/** Follow what others publish, but never while the reader is in the middle of a form. */
async function follow() {
  const busy = () => document.querySelector("dialog, .page input:focus");
  if (session && session.access.role !== "none" && !document.hidden && !busy()) {
    // While the server is away the page keeps what it has. A refused token needs the reader.
    const stale = await isStale(session).catch((error) => error.status === 401);
    if (stale && !busy()) refresh();
  }
  setTimeout(follow, FOLLOW_MS);
}

addEventListener("hashchange", show);
addEventListener("refresh", async ({ detail: announcement }) => {
  session = null;
  await show();
  if (!announcement) return;
  const message = h("p", announcement);
  fill(announcer, message);
  setTimeout(() => message.remove(), ANNOUNCED_MS);
  if (document.activeElement === document.body) (main.querySelector(".panel") ?? main).focus();
});
document.body.append(masthead(chooser, tabs, account), notice, main, announcer);
await show();
setTimeout(follow, FOLLOW_MS);
