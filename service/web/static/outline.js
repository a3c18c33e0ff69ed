// Successive hues this far apart never repeat, and neighbours differ plainly.
const GOLDEN_ANGLE = 137.5;
const FIRST_HUE = 255;
// The branches of one top-level topic stay within this many degrees of its hue.
const HUE_SPREAD = 36;

/**
 * The topics of one version, linked up. Each gains `above`, `children` (largest first), `depth`,
 * `height` (levels below it), `leaves`, `hue` and, in a tree with labels, `isDiscovered`. The root
 * is a topic whose id is null.
 */
export class Outline {
  constructor(topics) {
    const linked = (topic) => ({ ...topic, children: [], height: 0, leaves: 0 });
    this.root = linked({ id: null, name: "All topics", keywords: [], depth: 0, hue: FIRST_HUE });
    this.byId = new Map(topics.map((topic) => [topic.id, linked(topic)]));
    for (const topic of this.byId.values()) {
      topic.above = this.byId.get(topic.parent) ?? this.root;
      topic.above.children.push(topic);
    }
    this.root.size = this.root.children.reduce((sum, topic) => sum + topic.size, 0);

    const downwards = [this.root];
    for (const topic of downwards) {
      topic.children.sort((a, b) => b.size - a.size);
      topic.children.forEach((child, place) => {
        child.depth = topic.depth + 1;
        child.hue = hueOf(child, place);
        downwards.push(child);
      });
    }
    this.topics = downwards.slice(1);
    this.isGuided = topics.some((topic) => topic.labelled);
    for (const topic of this.topics.toReversed()) {
      topic.isDiscovered = this.isGuided && !topic.labelled;
      topic.leaves ||= 1;
      topic.above.leaves += topic.leaves;
      topic.above.height = Math.max(topic.above.height, topic.height + 1);
    }
  }

  /** Sets `isNew` on the topics with these ids, and `holdsNew` on them and all above them. */
  markNew(ids) {
    for (const topic of this.topics.toReversed()) {
      topic.isNew = ids.has(topic.id);
      topic.holdsNew = topic.isNew || topic.children.some((child) => child.holdsNew);
    }
  }
}

function hueOf(topic, place) {
  const turn = place * GOLDEN_ANGLE;
  if (topic.depth === 1) return (FIRST_HUE + turn) % 360;
  if (topic.depth > 2) return topic.above.hue;
  return topic.above.hue + (((turn + 180) % 360) / 360 - 0.5) * HUE_SPREAD;
}

/** From the root down to the topic, both included. */
export function pathTo(topic) {
  const path = [];
  for (let step = topic; step; step = step.above) path.unshift(step);
  return path;
}

/** "billing › refund", to tell a topic from others of its name. */
export function pathName(topic) {
  return pathTo(topic)
    .slice(1)
    .map((step) => step.name)
    .join(" › ");
}

/** Each after its parent, and siblings by name. */
export function inTreeOrder(topics) {
  const { compare } = new Intl.Collator();
  const named = topics.map((topic) => [pathName(topic), topic]);
  return named.sort(([a], [b]) => compare(a, b)).map(([, topic]) => topic);
}
