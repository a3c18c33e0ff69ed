// Counts over time, as columns.

import { h } from "./dom.js";

// There is room to name this many columns. Of more, the first and the last are named.
const MOST_NAMED = 12;
const MOST_NAMED_ON_PHONE = 4;

/**
 * Each column is {name, label, parts, href}. Its `parts` are [class, count] pairs, stacked from the
 * bottom, and its `label` says all of that in words. `caption` gets the tallest column's total.
 */
export function columnChart(columns, { caption, legend }) {
  const total = ({ parts }) => parts.reduce((sum, [, count]) => sum + count, 0);
  const most = Math.max(...columns.map(total), 1);
  const part = ([kind, count]) =>
    count > 0 && h(`span.${kind}`, { style: { height: `${(100 * count) / most}%` } });
  const column = ({ label, parts, href }) =>
    h(
      href ? "a" : "div",
      { href, role: !href && "img", title: label, "aria-label": label },
      parts.map(part),
    );
  const key = ([kind, label]) => h("li", h(`span.swatch.${kind}`), label);
  const isFew = columns.length <= MOST_NAMED;
  const named = isFew ? columns : [columns[0], columns.at(-1)];
  const axis = columns.length > MOST_NAMED_ON_PHONE ? "div.axis.many" : "div.axis";
  return h(
    "div.timeline",
    h("div.heading", h("small", caption(most)), legend && h("ul.legend", legend.map(key))),
    h("div.columns", columns.map(column)),
    h(
      isFew ? `${axis}.each` : axis,
      named.map(({ name }) => h("small", name)),
    ),
  );
}

/** Links of which one is current, from [label, address, isCurrent]. */
export function switcher(label, links) {
  const link = ([text, href, isCurrent]) =>
    h("a", { href, "aria-current": isCurrent && "true" }, text);
  return h("nav.periods", { "aria-label": label }, links.map(link));
}
