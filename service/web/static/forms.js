import { download } from "./api.js";
import { fill, h, note } from "./dom.js";
import { inTreeOrder, pathName } from "./outline.js";

export function field(label, control, help) {
  return h("label.field", h("span", label), control, help && h("small", help));
}

export function check(label, attributes) {
  return h("label.check", h("input", { type: "checkbox", ...attributes }), label);
}

/** A drop-down list of [value, label] pairs. */
export function choice(attributes, pairs, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, pairs.map(option));
}

/** A drop-down list of topics. The root's value is "", and its label `rootLabel`. */
export function topicChoice(name, topics, { chosen, rootLabel = "The top level" } = {}) {
  const pairs = inTreeOrder(topics).map((topic) => [topic.id ?? "", pathName(topic) || rootLabel]);
  return choice({ name }, pairs, chosen);
}

/** The server names a bad value by its place in the request, and a person by its label. */
export function failure(error, within) {
  const [fault] = error.errors ?? [];
  let sentence = error.message;
  if (fault) {
    const control = within?.elements[fault.pointer.split("/").at(-1)];
    const label = control?.labels?.[0]?.firstChild.textContent ?? "That value";
    const rule = fault.detail.match(/^\w+ should (?!match pattern)(.*)/)?.[1];
    sentence = rule ? `${label} must ${rule}.` : `${label} cannot be used.`;
  }
  return h("p.failure", { role: "alert" }, sentence);
}

/** A form that calls `submit` with its values, once at a time, and shows why that failed. */
export function form(submit, ...content) {
  const outcome = h("div.outcome");
  const oninput = ({ target }) => target.classList.add("typed");
  const element = h("form", { onsubmit, oninput }, content, outcome);
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    fill(outcome);
    try {
      await submit(Object.fromEntries(new FormData(element, event.submitter)));
      for (const control of element.elements) control.classList.remove("typed");
    } catch (error) {
      fill(outcome, failure(error, element));
    } finally {
      element.ariaBusy = "false";
    }
  }
  return element;
}

/** Replace an element's children, keeping what was typed and not yet sent, and the focus. */
export function fillKeepingInput(element, ...content) {
  const [typed, focused] = [element.querySelectorAll(".typed[name]"), document.activeElement];
  const hadFocus = element.contains(focused);
  fill(element, content);
  const twinOf = (old) =>
    element.contains(old) ? old : old.name && element.querySelector(`[name="${old.name}"]`);
  for (const old of typed) {
    const twin = twinOf(old);
    if (!twin || twin === old) continue;
    Object.assign(twin, { value: old.value, checked: old.checked });
    twin.dispatchEvent(new Event("input", { bubbles: true }));
    twin.closest("details")?.setAttribute("open", "");
  }
  const twin = hadFocus && twinOf(focused);
  if (!twin) return;
  twin.closest("details")?.setAttribute("open", "");
  twin.focus({ preventScroll: true });
  if (twin.type === "text") twin.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}

/**
 * Ask in a modal dialog, which stays open until `submit` succeeds or the reader gives up. Once it
 * is sent there is no giving up, unless it `canAbort`: then `submit` must heed the signal it gets.
 */
export function ask({ title, action, submit, canAbort = false }, ...content) {
  const giveUp = new AbortController();
  const close = () => dialog.close();
  const cancel = h("button", { type: "button", onclick: close }, submit ? "Cancel" : "Close");
  const send = async (values) => {
    cancel.disabled = !canAbort;
    await submit(values, giveUp.signal).finally(() => (cancel.disabled = false));
    close();
  };
  const dialog = h(
    "dialog",
    {
      "aria-labelledby": "question",
      oncancel: (event) => cancel.disabled && event.preventDefault(),
      onclose() {
        giveUp.abort();
        dialog.remove();
      },
    },
    h("h2", { id: "question" }, title),
    form(send, content, h("div.buttons", cancel, submit && h("button.primary", action))),
  );
  document.body.append(dialog);
  dialog.showModal();
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** An element that fills itself when the content arrives, or says why it did not. */
export function awaited(content, waiting = "Loading…") {
  const element = h("div.awaited", { "aria-busy": "true" }, note(waiting));
  content.catch(failure).then((arrived) => fill(element, arrived).removeAttribute("aria-busy"));
  return element;
}

/** Like `awaited`, and made again by `render` each time that the page has looked at the server. */
export function live(render) {
  const element = awaited(Promise.resolve().then(render));
  element.classList.add("live");
  element.addEventListener("poll", async () => {
    const fresh = h("div", [await Promise.resolve().then(render).catch(failure)]);
    if (fresh.textContent !== element.textContent) fill(element, [...fresh.childNodes]);
  });
  return element;
}

export function downloadButton(path, name) {
  return form(() => download(path, name), h("button", "Download CSV"));
}

export function badge(tone, text) {
  return h(`span.badge.${tone}`, text);
}

export function card(title, ...content) {
  return h("section.card", h("h2", title), content);
}

/** A card with controls beside its title. */
export function cardWith(title, controls, ...content) {
  return h("section.card", h("div.heading", h("h2", title), h("div.buttons", controls)), content);
}

/** A table that scrolls sideways within its card. The first cell of each row is its heading. */
export function table(headings, rows) {
  const row = ([first, ...rest]) =>
    h(
      "tr",
      h("th", { scope: "row" }, first),
      rest.map((cell) => h("td", [cell])),
    );
  const head = headings.map((heading) => h("th", { scope: "col" }, heading));
  const content = h("table", h("thead", h("tr", head)), h("tbody", rows.map(row)));
  return h("div.table", { tabindex: 0 }, content);
}
