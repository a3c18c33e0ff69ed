// The Versions view: what waits for approval, and the history to roll back along.

import { address } from "./address.js";
import { adminPath, get, request } from "./api.js";
import { changesTo } from "./changes.js";
import { h, note } from "./dom.js";
import { counted, moment } from "./format.js";
import { ask, awaited, badge, card } from "./forms.js";
import { refresh } from "./session.js";

const PAGE = 50;

export async function versionsView(session) {
  const list = h("ol.rows");
  const older = h("button", "Show older versions");
  const { held_version: heldVersion } = session.summary;
  const held = heldVersion && (await get(adminPath(session.tree, "versions", heldVersion)));
  const extend = async (offset) => {
    const page = await get(adminPath(session.tree, "versions"), { limit: PAGE, offset });
    list.append(...page.items.map((version) => versionRow(session, version)));
    older.hidden = page.next_offset === null;
    older.onclick = () => extend(page.next_offset);
  };
  await extend(0);
  return [
    held && waiting(session, held),
    card("Versions", list.children.length ? list : note("There is no version yet."), older),
  ];
}

function browseLink({ version, active }) {
  const href = address({ view: null, topic: null, version: active ? null : version });
  return h("a.button", { href, "aria-label": `Browse version ${version}` }, "Browse");
}

async function activate({ tree }, { version }) {
  const live = await request("POST", adminPath(tree, "versions", version, "activate"));
  history.replaceState(null, "", address({ version: null }));
  refresh(`Version ${live.version} is live.`);
}

function activateButton(session, version, selector) {
  const isBack = !version.held && version.version < session.summary.version;
  const action = isBack ? "Roll back" : "Activate";
  const title = `${action}${isBack ? " to" : ""} version ${version.version}`;
  const confirm = () =>
    ask(
      { title, action, submit: () => activate(session, version) },
      awaited(changesTo(session, version.version)),
      isBack && note("Documents stay as they are. Later rebuilds wait until you activate one."),
    );
  return h(selector, { onclick: confirm, "aria-label": title }, action);
}

function waiting(session, version) {
  return card(
    `Version ${version.version} is waiting for approval`,
    h("p.reason", version.hold_reason),
    awaited(changesTo(session, version.version)),
    h("div.buttons", browseLink(version), activateButton(session, version, "button.primary")),
  );
}

function versionRow(session, version) {
  const facts = [
    moment(version.created_at),
    counted(version.topics, "leaf topic"),
    counted(version.documents, "document"),
  ];
  return h(
    "li",
    h(
      "div",
      h(
        "p",
        h("strong", `Version ${version.version}`),
        version.active && badge("good", "Live"),
        version.held && badge("warning", "Waiting"),
      ),
      h("p", version.summary),
      h("small", facts.join(" · ")),
    ),
    h(
      "div.buttons",
      !version.active && activateButton(session, version, "button"),
      browseLink(version),
    ),
  );
}
