// Where the reader is lives in the address, so that every view is a link and Back works.

/** Any of `tree`, `version`, `view` and `topic`, and the view's own filters. */
export function here() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The present address with some parts changed. A part set to null is dropped. */
export function address(changes) {
  return addressOf({ ...here(), ...changes });
}

/** Another view of the live version, without this one's filters. */
export function viewAddress(view, parts) {
  return addressOf({ tree: here().tree, view, ...parts });
}

export function topicAddress(id) {
  return viewAddress(null, { version: here().version, topic: id });
}

function addressOf(parts) {
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}
