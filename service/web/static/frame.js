// What stands round every view: the choice of tree, the tabs, the account, and notices.

import { accessButtons } from "./access.js";
import { address, here, viewAddress } from "./address.js";
import { masthead } from "./browser.js";
import { fill, h } from "./dom.js";
import { ADMIN_VIEWS } from "./views.js";

const ANNOUNCED_MS = 5000;

const chooser = h("div.chooser");
const tabs = h("nav.tabs", { "aria-label": "Views" });
const account = h("div.account");
const notice = h("div.notice");
const announcer = h("div.announcer", { role: "status" });
let listed = null;

export function frame(main) {
  return [masthead(chooser, tabs, account), notice, main, announcer];
}

export function announce(sentence) {
  const message = h("p", sentence);
  fill(announcer, message);
  setTimeout(() => message.remove(), ANNOUNCED_MS);
}

export function showFrame(session) {
  const { tree, summary, shown, isAdmin, isActive } = session;
  const view = ADMIN_VIEWS.has(here().view) ? here().view : null;
  const held = tabs.contains(document.activeElement);
  const tab = (name, label) => {
    const href = viewAddress(name, { topic: here().topic, version: !name && here().version });
    return h("a", { href, "aria-current": name === view && "page" }, label);
  };
  const others = [...ADMIN_VIEWS].filter(([, { hasTab }]) => !hasTab || hasTab(session));
  document.title = tree ? `${tree} · topictree` : "topictree";
  showTrees(session);
  fill(
    tabs,
    isAdmin &&
      summary && [tab(null, "Topics"), others.map(([name, { title }]) => tab(name, title))],
  );
  fill(
    account,
    h("a.api", { href: "docs" }, "API"),
    isAdmin && h("a.button", { href: viewAddress("upload") }, "Add a file"),
    accessButtons(session),
  );
  if (held) tabs.querySelector("[aria-current]")?.focus();

  if (shown && !isActive) {
    const back = h("a", { href: address({ version: null }) }, `Go to version ${summary.version}`);
    fill(notice, `You are looking at version ${shown.version}, which is not live. `, back);
  } else if (isAdmin && summary?.held_version && view !== "versions") {
    const review = h("a", { href: viewAddress("versions") }, "See what it would change");
    fill(notice, `Version ${summary.held_version} is waiting for approval. `, review);
  } else {
    fill(notice);
  }
}

/** Drawn again only if it differs, since that would close the list under the reader's hand. */
export function showTrees({ trees, tree, shown }) {
  const names = trees.map((entry) => entry.tree);
  const state = JSON.stringify([names, tree, shown?.version]);
  if (state === listed) return;
  listed = state;
  const held = chooser.contains(document.activeElement);
  fill(
    chooser,
    names.length > 0 && treeChoice(names, tree),
    shown && h("span.badge", `Version ${shown.version}`),
  );
  if (held) chooser.querySelector("select")?.focus();
}

function treeChoice(names, chosen) {
  if (names.length === 1 && chosen) return h("strong", chosen);
  const onchange = (event) => (location.hash = new URLSearchParams({ tree: event.target.value }));
  return h(
    "select",
    { "aria-label": "Tree", onchange },
    !chosen && h("option", { disabled: true, selected: true }, "Choose a tree"),
    names.map((name) => h("option", { selected: name === chosen }, name)),
  );
}
