// Which documents a tree keeps, and how much a rebuild may change without approval.

import { adminPath, request } from "./api.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { card, check, field, form } from "./forms.js";
import { refresh } from "./session.js";

export function settingsCard({ tree }, settings) {
  const submit = async (values) => {
    await request("PATCH", adminPath(tree, "settings"), {
      capture: Boolean(values.capture),
      window_days: Number(values.window_days) || null,
      window_documents: Number(values.window_documents) || null,
      gate_budget: values.gate_budget / 100,
    });
    refresh("The settings are saved.");
  };
  const input = (name, value, more) => h("input", { type: "number", name, value, ...more });
  const limit = (name) => input(name, settings[name], { min: 1, placeholder: "All" });
  const budget = Number((100 * settings.gate_budget).toPrecision(10));
  const percentage = { min: 0, max: 100, step: "any", required: true };
  return card(
    "Settings",
    form(
      submit,
      h(
        "div.pair",
        field("Days to keep", limit("window_days"), "The next build drops older documents."),
        field("Documents to keep", limit("window_documents"), "The newest stay."),
        field(
          "Change allowed, in percent",
          input("gate_budget", budget, percentage),
          "A rebuild that disrupts more of the documents waits for approval.",
        ),
      ),
      check(`Capture up to ${number(settings.capture_cap)} routed texts for rebuilds`, {
        name: "capture",
        checked: settings.capture,
      }),
      h("div.buttons", h("button", "Save settings")),
    ),
  );
}
