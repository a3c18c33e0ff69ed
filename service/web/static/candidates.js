// Out-of-scope documents in named groups, each of which can be made a topic.

import { viewAddress } from "./address.js";
import { adminPath, get } from "./api.js";
import { askForLabel } from "./corrections.js";
import { fill, h, note } from "./dom.js";
import { counted } from "./format.js";
import { cardWith, form } from "./forms.js";
import { excerpt } from "./topic.js";

const EXAMPLES = 3;
// A group's most typical documents define the topic, and routing brings it the rest.
const MOST_LABELLED = 200;

/** `applied` gets the server's report once a group has been made a topic. */
export function candidatesCard(session, applied) {
  const list = h("div.awaited");
  const find = async () => {
    const found = await get(adminPath(session.tree, "candidates"));
    const rows = found.candidates.map((group) => candidateRow(session, group, applied));
    const count = counted(found.out_of_scope, "document");
    fill(
      list,
      h("p", rows.length ? `${count}, in these groups:` : `${count}, too few to make a group.`),
      rows.length > 0 && h("ol.rows", rows),
    );
  };
  const all = viewAddress("documents", { status: "out_of_scope" });
  return cardWith(
    "Out of scope",
    form(find, h("button", "Find groups")),
    note(
      "See what the ",
      h("a", { href: all }, "documents that fit no topic"),
      " are about, captured ones included. It takes some seconds.",
    ),
    list,
  );
}

function candidateRow(session, group, applied) {
  const { name, keywords, documents, examples } = group;
  const onclick = () => create(session, group, applied);
  return h(
    "li",
    h(
      "div",
      h("p", h("strong", h("bdi", name)), h("span.size", counted(documents, "document"))),
      h("small", { dir: "auto" }, keywords.slice(0, 8).join(" · ")),
      h(
        "ul.documents",
        examples.slice(0, EXAMPLES).map(({ text }) => h("li", excerpt(text))),
      ),
    ),
    h("button", { onclick, "aria-label": `Create a topic from ${name}` }, "Create topic"),
  );
}

function create(session, { name, ids }, applied) {
  const chosen = ids.slice(0, MOST_LABELLED);
  askForLabel(
    session,
    chosen,
    { title: "Create a topic", action: "Create", value: name, applied },
    h("p", `${counted(chosen.length, "document")} of the group will get this label.`),
  );
}
