// Where the icicle's cells go. Levels run left to right, and a cell's height is its share of the
// documents. No cell is too low for its name: topics that would be are bundled into one cell, so
// the number of cells depends on the screen and not on the size of the tree.

export const ROW = 26;
// The first column is never bundled. It grows downwards instead, and the page scrolls.
const FIRST_COLUMN_ROW = 34;

/**
 * Cells in reading order, each {topic} or {bundle, above}, with `column`, `span`, `top` and
 * `height`. Topics in the set `kept` get a cell of their own; `limit` bounds the first column.
 */
export function layOut(focus, { height, columns, kept, limit }) {
  const least = (topic, column) => {
    const child =
      column + 1 < columns && kept.has(topic) && topic.children.find((c) => kept.has(c));
    return child ? least(child, column + 1) + (topic.children.length > 1 ? ROW : 0) : ROW;
  };
  const cells = [];
  const stack = (above, shown, column, top, room, floor) => {
    const own = new Set(shown);
    const bundle = above.children.filter((topic) => !own.has(topic));
    const parts = shown.map((topic) => ({
      cell: { topic },
      size: topic.size,
      least: Math.max(floor, least(topic, column)),
    }));
    if (bundle.length) {
      const cell = bundle.length > 1 ? { bundle, above } : { topic: bundle[0] };
      parts.push({ cell, size: total(bundle, "size"), least: floor });
    }
    share(parts, room);
    for (const { cell, height } of parts) {
      const opens = cell.topic?.children.length > 0 && column + 1 < columns;
      cells.push({ ...cell, column, span: opens ? 1 : columns - column, top, height, opens });
      if (opens) stack(cell.topic, legible(cell.topic, height, kept), column + 1, top, height, ROW);
      top += height;
    }
  };
  const first = focus.children.filter((topic, place) => place < limit || kept.has(topic));
  stack(focus, first, 0, 0, height, FIRST_COLUMN_ROW);
  return cells;
}

/** The children that get a cell of their own within this height. */
function legible(topic, height, kept) {
  const rows = Math.floor(height / ROW + 1e-6);
  if (topic.children.length <= rows) return topic.children;
  let spare = rows - 1 - (kept.has(topic) ? 1 : 0);
  return topic.children.filter(
    (child) => kept.has(child) || (child.size * height >= ROW * topic.size && spare-- > 0),
  );
}

/** Give each part a `height` in proportion to its size, but no less than its `least`. */
function share(parts, room) {
  let size = total(parts, "size");
  for (const part of parts.toSorted((a, b) => a.size / a.least - b.size / b.least)) {
    part.height = Math.max(part.least, size > 0 ? (room * part.size) / size : 0);
    room -= part.height;
    size -= part.size;
  }
  if (room > 0) for (const part of parts) part.height += room / parts.length;
}

function total(items, field) {
  return items.reduce((sum, item) => sum + item[field], 0);
}
