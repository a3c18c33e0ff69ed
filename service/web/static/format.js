const wholeNumbers = new Intl.NumberFormat("en");

export function number(value) {
  return wholeNumbers.format(value);
}

export function counted(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** Never rounds to nothing or to everything. */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.99 && share < 1) return ">99%";
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

/** With one decimal, since a batch of answers often gains less than a point. */
export function score(share) {
  return share === null ? "–" : `${(100 * share).toFixed(1)}%`;
}

export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
