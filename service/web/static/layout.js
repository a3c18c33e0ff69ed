// Where the icicle's cells go. Levels run left to right, and a topic's height is its share of the
// documents. No cell is too small for its name: children that cannot be stacked are set side by
// side, and those that still do not fit are counted in one last cell. So the number of cells
// depends on the screen, and not on the size of the tree.

const ROW = 26;
const TWO_LINE_ROW = 44;
// Where a single column fits, as on a phone, its rows are tall enough for a finger.
const ONLY_COLUMN_ROW = 38;
const COUNT_WIDTH = 92;
// The last column takes the rest of the width, since it has the most topics to set side by side.
const WIDEST_COLUMN = 300;

/**
 * Cells in reading order, each {topic} or {hidden, above}, with its `column` and its box in pixels.
 * Topics in the set `kept` always get a cell, `limit` bounds the first column, and `widthOf` gives
 * the width that a topic's label needs.
 */
export function layOut(focus, { width, height, columns, kept, limit, widthOf }) {
  const cells = [];
  const leftOf = (column) => Math.min(width / columns, WIDEST_COLUMN) * column;
  const keptChildren = (topic) => topic.children.filter((child) => kept.has(child));
  const canOpen = (topic, column) => topic?.children.length > 0 && column + 1 < columns;

  /** The height that a topic needs for its name, and for the kept paths and one row more. */
  function least(topic, column) {
    const children = kept.has(topic) && canOpen(topic, column) ? keptChildren(topic) : [];
    if (children.length) return sum(children.map((child) => least(child, column + 1))) + ROW;
    const span = canOpen(topic, column) ? leftOf(1) : width - leftOf(column);
    return widthOf(topic) > span ? TWO_LINE_ROW : ROW;
  }

  function stack(items, column, top, room, floor) {
    const leasts = items.map(({ topic }) => Math.max(floor, topic ? least(topic, column) : 0));
    shared(room, items.map(sizeOf), leasts).forEach((height, place) => {
      const item = items[place];
      const left = leftOf(column);
      if (item.tiles) {
        tile(item.above, item.tiles, column, top, height);
      } else {
        const opens = canOpen(item.topic, column);
        const right = opens ? leftOf(column + 1) : width;
        cells.push({ ...item, column, opens, left, top, width: right - left, height });
        if (opens) open(item.topic, column + 1, top, height);
      }
      top += height;
    });
  }

  function open(above, column, top, room) {
    let spare = room + 1e-6;
    const allFit = above.children.every((child) => (spare -= least(child, column)) >= 0);
    const stacked = allFit ? above.children : keptChildren(above);
    const tiles = allFit ? [] : above.children.filter((child) => !kept.has(child));
    const items = stacked.map((topic) => ({ topic }));
    if (tiles.length) items.push({ above, tiles });
    stack(items, column, top, room, ROW);
  }

  function tile(above, topics, column, top, room) {
    const span = width - leftOf(column);
    const need = ({ topic }) => (topic ? Math.min(widthOf(topic), span) : COUNT_WIDTH);
    const rows = inRows(above, topics, Math.floor(room / ROW + 1e-6), span, need);
    const sizes = rows.map((row) => row.map(sizeOf));
    shared(room, sizes.map(sum), Array(rows.length).fill(ROW)).forEach((height, place) => {
      let left = leftOf(column);
      shared(span, sizes[place], rows[place].map(need)).forEach((width, at) => {
        cells.push({ ...rows[place][at], column, left, top, width, height });
        left += width;
      });
      top += height;
    });
  }

  // The first column is always stacked. It grows downwards instead, and scrolls.
  const isShown = (topic, place) => place < limit || kept.has(topic);
  const hidden = focus.children.filter((topic, place) => !isShown(topic, place));
  const first = focus.children.filter(isShown).map((topic) => ({ topic }));
  stack(
    hidden.length ? [...first, { hidden, above: focus }] : first,
    0,
    0,
    height,
    columns > 1 ? ROW : ONLY_COLUMN_ROW,
  );
  return cells;
}

/** Topics spread over at most `count` rows, as evenly as their labels allow. */
function inRows(above, topics, count, span, need) {
  const filled = (most) => {
    const rows = [];
    let next = 0;
    while (rows.length < count && next < topics.length) {
      const end = Math.min(topics.length, next + most(topics.length - next, count - rows.length));
      const row = [{ topic: topics[next++] }];
      while (next < end && sum([...row, { topic: topics[next] }].map(need)) <= span) {
        row.push({ topic: topics[next++] });
      }
      rows.push(row);
    }
    return { rows, rest: topics.slice(next) };
  };
  const even = filled((left, rows) => Math.ceil(left / rows));
  const { rows, rest } = even.rest.length ? filled((left) => left) : even;
  if (rest.length) {
    const last = rows.at(-1);
    while (last.length && sum(last.map(need)) + COUNT_WIDTH > span) rest.unshift(last.pop().topic);
    last.push(rest.length > 1 || last.length ? { hidden: rest, above } : { topic: rest[0] });
  }
  return rows;
}

/** Lengths in proportion to `sizes` that fill `room`, but none below its least. */
function shared(room, sizes, leasts) {
  const lengths = [];
  let size = sum(sizes);
  for (const at of [...sizes.keys()].sort((a, b) => sizes[a] / leasts[a] - sizes[b] / leasts[b])) {
    lengths[at] = Math.max(leasts[at], size > 0 ? (room * sizes[at]) / size : 0);
    room -= lengths[at];
    size -= sizes[at];
  }
  return lengths.map((length) => length + Math.max(room, 0) / lengths.length);
}

function sizeOf({ topic, hidden, tiles }) {
  return topic?.size ?? sum((hidden ?? tiles).map(({ size }) => size));
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}
