// The Versions view: what waits for approval, and the history to roll back along.

import { address, viewAddress } from "./address.js";
import { adminPath, download, get, request, withQuery } from "./api.js";
import { changesIn, changesTo } from "./changes.js";
import { fill, h, note } from "./dom.js";
import { counted, moment } from "./format.js";
import { ask, awaited, badge, card, cardWith, check } from "./forms.js";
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
    cardWith("Versions", exportButton(session), list, older),
  ];
}

function exportButton({ tree, summary }) {
  const submit = ({ text }) =>
    download(withQuery(adminPath(tree, "export"), { with_text: Boolean(text) }), `${tree}.tree`);
  const onclick = () =>
    ask(
      { title: `Download version ${summary.version}`, action: "Download", submit },
      h("p", "Add the file on another server to route there with the same topic ids."),
      check("Include the documents", { name: "text", checked: true }),
      note("Reviews, reports and rebuilds need them. The schedule and settings are not included."),
    );
  return h("button", { onclick }, "Download the tree");
}

function browseLink({ version, active }) {
  const href = viewAddress(null, { version: !active && version });
  return h("a.button", { href, "aria-label": `Browse version ${version}` }, "Browse");
}

function activateButton(session, version, selector) {
  const isBack = !version.held && version.version < session.summary.version;
  const action = isBack ? "Roll back" : "Activate";
  const title = `${action}${isBack ? " to" : ""} version ${version.version}`;
  const onclick = () =>
    confirmActivation(
      session,
      version,
      { title, action },
      isBack && note("Documents stay as they are. Later rebuilds wait until you activate one."),
    );
  return h(selector, { onclick, "aria-label": title }, action);
}

/** The dialog follows the tree, and the server refuses a switch from a version that it did not show. */
function confirmActivation(session, { version }, question, remark) {
  let seen = session.summary;
  const onpoll = ({ detail: now }) => {
    if (!now.shown || now.summary.stamp === seen.stamp) return;
    seen = now.summary;
    const warning = `The tree changed while this was open. Version ${seen.version} is live now.`;
    fill(preview, h("p.reason", { role: "alert" }, warning), awaited(changesTo(now, version)));
  };
  const preview = h("div.awaited.live", { onpoll }, awaited(changesTo(session, version)));
  const submit = async () => {
    const path = adminPath(session.tree, "versions", version, "activate");
    const live = await request("POST", path, { base_version: seen.version });
    history.replaceState(null, "", address({ version: null }));
    refresh(`Version ${live.version} is live.`);
  };
  ask({ ...question, submit }, preview, remark);
}

function rejectButton({ tree }, { version }) {
  const title = `Reject version ${version}`;
  const submit = async () => {
    await request("POST", adminPath(tree, "versions", version, "reject"));
    refresh(`Version ${version} was rejected.`);
  };
  const effect = "It is discarded, and the live version stays. No document is removed.";
  const onclick = () => ask({ title, action: "Reject", submit }, h("p", effect));
  return h("button", { onclick, "aria-label": title }, "Reject");
}

function waiting(session, version) {
  return card(
    `Version ${version.version} is waiting for approval`,
    h("p.reason", version.hold_reason),
    awaited(changesTo(session, version.version)),
    h(
      "div.buttons",
      activateButton(session, version, "button.primary"),
      browseLink(version),
      rejectButton(session, version),
    ),
  );
}

function changeDetails(session, version) {
  const ontoggle = ({ target }) =>
    target.children.length === 1 && target.append(awaited(changesIn(session, version)));
  return h("details", { ontoggle, open: version.active }, h("summary", "What it changed"));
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
      h("p", version.description),
      h("small", facts.join(" · ")),
      version.base && changeDetails(session, version),
    ),
    h(
      "div.buttons",
      !version.active && activateButton(session, version, "button"),
      browseLink(version),
    ),
  );
}
