// Where the reader is lives in the address, so that every view is a link and Back works.

/** Any of `tree`, `version`, `view` and `topic`. */
export function here() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The present address with some parts changed. A part set to null is dropped. */
export function address(changes) {
  const parts = Object.entries({ ...here(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

export function topicAddress(id) {
  return address({ view: null, topic: id });
}
