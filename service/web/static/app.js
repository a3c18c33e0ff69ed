// The served page: reads the session, and shows the view that the address names.

import { askForAdminToken, signInButton, tokenPage } from "./access.js";
import { address, here, viewAddress } from "./address.js";
import { keepToken } from "./api.js";
import { fill, h, note } from "./dom.js";
import { counted } from "./format.js";
import { card, closeDialogs, failure, fillKeepingInput, live } from "./forms.js";
import { announce, frame, showFrame, showTrees } from "./frame.js";
import { isCurrent, readSession, refresh } from "./session.js";
import { TopicsView } from "./topics.js";
import { ADMIN_VIEWS } from "./views.js";

const FOLLOW_MS = 5000;

const main = h("main", { tabindex: -1 });
const topics = new TopicsView();
let session = null;
let shownAt = null;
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
    if (read.isRefused) signOut();
    showFrame(session);
    if (page) showPage(page);
    else showTopics();
    shownAt = here();
    tellLiveParts(document.querySelectorAll("dialog .live"));
  } catch (error) {
    if (mine !== turn) return;
    session = null;
    const again = h("button.primary", { onclick: () => refresh() }, "Try again");
    const buttons = h("div.buttons", h("a.button", { href: "#" }, "Go to the start"), again);
    fill(main, h("div.page", card("This cannot be shown", failure(error), buttons)));
  }
}

/** A view may reuse an element that has the focus, so nothing is moved before that is noted. */
function showPage(content) {
  const page = main.querySelector(".page");
  if (page && shownAt?.view === here().view && shownAt?.tree === here().tree) {
    fillKeepingInput(page, content);
  } else {
    fill(main, h("div.page", content)).scrollTop = document.documentElement.scrollTop = 0;
    main.querySelector("[autofocus]")?.focus({ preventScroll: true });
  }
}

function showTopics() {
  if (!topics.element.isConnected) fill(main, topics.element);
  topics.show(session);
}

function signOut() {
  keepToken(null);
  closeDialogs();
  if (session.access.role !== "none") askForAdminToken(session);
}

/** The content of the page, or null for the Topics view. */
function pageFor(read) {
  const view = ADMIN_VIEWS.get(here().view);
  if (read.access.role === "none") return tokenPage(read);
  if (view && !read.isAdmin) {
    return card(view.title, note("This view is for admins."), h("div.buttons", signInButton(read)));
  }
  if (view?.needs === "nothing") return view.make(read);
  if (!read.summary) return noTree(read);
  if (!read.shown && view?.needs !== "tree") return noVersion(read);
  return view ? view.make(read) : null;
}

function noTree(read) {
  const { tree } = here();
  const option = /^[\w.-]+$/.test(tree ?? "") && tree !== "default" ? ` --tree ${tree}` : "";
  return card(
    read.trees.length ? ["There is no tree named ", h("q", tree)] : "There is no tree yet",
    h("p", "Build one from a CSV, JSON Lines or Excel file, or from a zip archive of texts."),
    h("div.buttons", h("a.button.primary", { href: viewAddress("upload") }, "Upload a file")),
    note("Or run this with the same database as the server, and the tree will appear here:"),
    h("pre", `topictree build tickets.csv${option}`),
  );
}

function noVersion(read) {
  return card(
    "This tree has not been built yet",
    live(() => h("p", `It holds ${counted(read.summary.documents, "document")}.`)),
    h("div.buttons", h("a.button.primary", { href: viewAddress("retraining") }, "Start a build")),
    note("Or from the command line:"),
    h("pre", `topictree build --tree ${read.tree}`),
  );
}

function tellLiveParts(parts) {
  for (const part of parts) part.dispatchEvent(new CustomEvent("poll", { detail: session }));
}

/** Follow what others publish, erase and delete. While the server is away, keep what is on show. */
async function follow() {
  const asked = session;
  if (asked && asked.access.role !== "none" && !document.hidden) {
    const current = await isCurrent(asked).catch(() => null);
    if (asked === session && current === false) refresh();
    if (asked === session && current) {
      showTrees(session);
      tellLiveParts(document.querySelectorAll(".live"));
    }
  }
  setTimeout(follow, FOLLOW_MS);
}

addEventListener("hashchange", () => {
  closeDialogs();
  show();
});
addEventListener("refresh", async ({ detail: announcement }) => {
  session = null;
  await show();
  if (!announcement) return;
  announce(announcement);
  if (document.activeElement === document.body) (main.querySelector(".panel") ?? main).focus();
});
document.body.append(...frame(main));
await show();
setTimeout(follow, FOLLOW_MS);
