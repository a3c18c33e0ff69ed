import { fill, h, note } from "./dom.js";

export function field(label, control, help) {
  return h("label.field", h("span", label), control, help && h("small", help));
}

export function failure(error) {
  return h("p.failure", { role: "alert" }, error.message);
}

/** A form that calls `submit` with its values, once at a time, and shows why that failed. */
export function form(submit, ...content) {
  const outcome = h("div.outcome");
  const element = h("form", { onsubmit }, content, outcome);
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    fill(outcome);
    try {
      await submit(Object.fromEntries(new FormData(element, event.submitter)));
    } catch (error) {
      fill(outcome, failure(error));
    } finally {
      element.ariaBusy = "false";
    }
  }
  return element;
}

/** Ask in a modal dialog, which stays open until `submit` succeeds or the reader gives up. */
export function ask({ title, action, submit }, ...content) {
  const close = () => dialog.close();
  const buttons = h(
    "div.buttons",
    h("button", { type: "button", onclick: close }, submit ? "Cancel" : "Close"),
    submit && h("button.primary", action),
  );
  const dialog = h(
    "dialog",
    { "aria-labelledby": "question", onclose: () => dialog.remove() },
    h("h2", { id: "question" }, title),
    form((values) => submit(values).then(close), content, buttons),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** An element that fills itself when the content arrives, or says why it did not. */
export function awaited(content) {
  const element = h("div.awaited", { "aria-busy": "true" }, note("Loading…"));
  content.catch(failure).then((arrived) => fill(element, arrived).removeAttribute("aria-busy"));
  return element;
}

export function badge(tone, text) {
  return h(`span.badge.${tone}`, text);
}

export function card(title, ...content) {
  return h("section.card", h("h2", title), content);
}
