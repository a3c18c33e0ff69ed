import { topicAddress } from "./address.js";
import { fill, h } from "./dom.js";
import { counted, number, percent } from "./format.js";
import { layOut } from "./layout.js";
import { pathTo } from "./outline.js";

const NARROWEST_COLUMN = 280;
const MOST_COLUMNS = 4;
// A few topics would look like slabs if they filled a tall window.
const TALLEST_LEAF = 120;
const PAGE = 100;
const HINTED = 6;
// For judging how much text a cell can hold; they follow browse.css.
const LINE = 18;
const PADDING = 22;
const MARGINS = 50;
const NEW_MARK = 46;
const DOT = 16;
const HINT_SCALE = 0.9;

/** The zoomable picture of the tree. Every cell is a link, and the arrow keys move among them. */
export class Icicle {
  element = h("nav.icicle", { "aria-label": "Topic tree", onkeydown: (event) => this.#key(event) });
  #scene = null;
  #cells = [];
  #limit = PAGE;
  #reframe;
  #ruler = h("canvas").getContext("2d");

  /** `reframe` is to draw again when more or fewer levels fit, since the focus may not do then. */
  constructor(reframe) {
    this.#reframe = reframe;
    // A frame later, since drawing may bring a scroll bar and so change the size once more.
    new ResizeObserver(() => requestAnimationFrame(() => this.#resized())).observe(this.element);
  }

  /** How many levels fit side by side. */
  get columns() {
    const fitting = Math.floor(this.element.offsetWidth / NARROWEST_COLUMN);
    return Math.min(Math.max(fitting, 1), MOST_COLUMNS);
  }

  /** `lit` maps the topics on a routed path, and its alternatives, to their confidence. */
  draw({ focus, selected, lit, destination = selected, likeliest = selected }) {
    const zoomed = this.#scene !== null && focus.id !== this.#scene.focus.id;
    if (zoomed) this.#limit = PAGE;
    const kept = new Set([likeliest, ...(lit?.keys() ?? [])].flatMap(pathTo));
    this.#scene = { focus, selected, lit, kept, path: new Set(pathTo(destination)) };
    this.#paint(zoomed);
    if (zoomed) this.element.scrollTop = 0;
    const target = this.#cells.find((cell) => cell.topic === likeliest);
    const { scrollTop, clientHeight } = this.element;
    if (target && (target.top < scrollTop || target.top + 2 * LINE > scrollTop + clientHeight)) {
      this.element.scrollTop = target.top - clientHeight / 2;
    }
  }

  #room() {
    const { offsetWidth: width, offsetHeight: height } = this.element;
    const isPhone = matchMedia("(max-width: 860px)").matches;
    return { width, height: isPhone ? 420 : height, columns: this.columns };
  }

  #resized() {
    const { width, height, columns } = this.#room();
    const drawn = this.#scene?.room;
    if (!drawn || !width) return;
    if (columns !== drawn.columns) this.#reframe();
    else if (width !== drawn.width || height !== drawn.height) this.#paint(false);
  }

  #paint(zoomed) {
    const { focus, kept } = this.#scene;
    const room = (this.#scene.room = this.#room());
    const columns = Math.min(room.columns, focus.height);
    const height = Math.min(room.height, focus.leaves * TALLEST_LEAF);
    const before = new Map(this.#cells.map((cell) => [cell.topic?.id, cell]));
    const held = this.#cells.find((cell) => cell.element === document.activeElement);

    this.#ruler.font = `600 13px ${getComputedStyle(this.element).fontFamily}`;
    const widthOf = (topic) => this.#widthOf(topic);
    const { width } = room;
    this.#cells = layOut(focus, {
      width,
      height,
      columns,
      kept,
      limit: this.#limit,
      widthOf,
    });
    for (const cell of this.#cells) {
      cell.box = {
        left: `${(100 * cell.left) / width}%`,
        width: `${(100 * cell.width) / width}%`,
        top: `${cell.top}px`,
        height: `${cell.height}px`,
      };
      cell.element = cell.topic ? this.#topicCell(cell) : this.#countCell(cell);
    }
    const bottom = Math.max(...this.#cells.map((cell) => cell.top + cell.height));
    const elements = this.#cells.map((cell) => cell.element);
    fill(this.element, h("div.cells", { style: { height: `${Math.floor(bottom)}px` } }, elements));

    const find = (id) => id && this.#cells.find((cell) => cell.topic?.id === id);
    const current =
      find(held?.topic?.id) ||
      find(this.#scene.selected.id) ||
      (zoomed && find(held?.topic?.above.id)) ||
      this.#cells[0];
    current.element.tabIndex = 0;
    if (held) current.element.focus({ preventScroll: true });
    if (zoomed && !matchMedia("(prefers-reduced-motion: reduce)").matches) this.#glide(before);
  }

  #widthOf({ name, size, isNew, holdsNew }) {
    const mark = isNew ? NEW_MARK : holdsNew ? DOT : 0;
    return this.#ruler.measureText(name + number(size)).width + MARGINS + mark;
  }

  /** A name that wraps loses room at the end of each line, so it is allowed one more. */
  #linesOf(topic, width) {
    const needed = this.#widthOf(topic) / width;
    return needed <= 1.001 ? 1 : Math.ceil(needed) + 1;
  }

  #glide(before) {
    for (const cell of this.#cells) {
      const from = cell.topic && before.get(cell.topic.id)?.box;
      const frames = from ? [from, cell.box] : [{ opacity: 0 }, { opacity: 1 }];
      cell.element.animate(frames, { duration: 240, easing: "ease-out" });
    }
  }

  #topicCell({ topic, box, width, height, column, opens }) {
    const { selected, lit, path } = this.#scene;
    const confidence = lit?.get(topic);
    const lines = linesIn(height);
    const nameLines = Math.min(Math.max(lines, 1), this.#linesOf(topic, width));
    const further = topic.keywords.filter((keyword) => !topic.name.includes(keyword));
    const element = h(
      topic.isDiscovered ? "a.cell.discovered" : "a.cell",
      {
        href: topicAddress(topic.id),
        tabindex: -1,
        title: `${topic.name}\n${counted(topic.size, "document")}`,
        "aria-current": topic === selected && "true",
        style: { ...box, "--hue": topic.hue, "--level": column },
      },
      h(
        "span.label",
        h("span.name", { dir: "auto", style: { "--lines": nameLines } }, topic.name),
        topic.isNew ? h("span.badge.new", "New") : !opens && newDot([topic]),
        confidence === undefined
          ? h("span.size", number(topic.size))
          : h("span.confidence", percent(confidence)),
        topic.children.length > 0 && !opens && h("span.deeper", { "aria-hidden": "true" }, "›"),
      ),
      this.#hint(further.slice(0, HINTED), width, lines - nameLines),
    );
    if (lit) {
      const part = confidence === undefined ? "dimmed" : path.has(topic) ? "lit" : "rival";
      element.classList.add(part);
    }
    return element;
  }

  /** Stands for the topics that have no cell. It leads to where they have. */
  #countCell({ hidden, above, box, width, height, column }) {
    const style = { ...box, "--hue": above.hue, "--level": column };
    if (column === 0) {
      const onclick = () => {
        const next = this.#limit;
        this.#limit += PAGE;
        this.#paint(false);
        this.#cells.filter((cell) => cell.column === 0)[next].element.focus();
      };
      const label = `Show more of ${counted(hidden.length, "smaller topic")}`;
      return h("button.cell.count", { tabindex: -1, style, onclick }, countLabel(label, hidden));
    }
    const names = hidden.slice(0, HINTED).map(({ name }) => name);
    const isAll = hidden.length === above.children.length;
    const label = isAll ? counted(hidden.length, "topic") : `${number(hidden.length)} more`;
    return h(
      this.#scene.lit ? "a.cell.count.dimmed" : "a.cell.count",
      { href: topicAddress(above.id), tabindex: -1, title: names.join("\n"), style },
      countLabel(label, hidden),
      this.#hint(names, width, linesIn(height) - 1),
    );
  }

  /** As many whole phrases as fit on the spare lines of a cell. */
  #hint(phrases, width, spare) {
    const fits = (line) => this.#ruler.measureText(line).width * HINT_SCALE <= width - PADDING;
    const lines = [];
    for (const phrase of spare > 0 ? phrases.filter(fits) : []) {
      const longer = `${lines.at(-1)} · ${phrase}`;
      if (lines.length && fits(longer)) lines[lines.length - 1] = longer;
      else if (lines.length < spare) lines.push(phrase);
    }
    return lines.map((line) => h("span.hint", { dir: "auto", "aria-hidden": "true" }, line));
  }

  #key(event) {
    const cell = this.#cells.find(({ element }) => element === event.target);
    if (!cell || event.altKey || event.ctrlKey || event.metaKey) return;
    const place = this.#cells.indexOf(cell);
    const column = this.#cells.filter((other) => other.column === cell.column);
    const moves = {
      ArrowDown: () => column[column.indexOf(cell) + 1],
      ArrowUp: () => column[column.indexOf(cell) - 1],
      Home: () => column[0],
      End: () => column.at(-1),
      ArrowRight: () => (cell.opens ? this.#cells[place + 1] : cell.element.click()),
      ArrowLeft: () =>
        this.#cells.findLast((other, at) => at < place && other.column < cell.column) ??
        this.#zoomOut(),
      Escape: () => this.#zoomOut(),
    };
    if (!Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    const next = moves[event.key]();
    if (next) {
      cell.element.tabIndex = -1;
      next.element.tabIndex = 0;
      next.element.focus();
    }
  }

  #zoomOut() {
    const { above } = this.#scene.focus;
    if (above) location.hash = topicAddress(above.id);
  }
}

function countLabel(text, hidden) {
  return h("span", text, newDot(hidden));
}

/** Marks a cell that leads to new topics, which have no cell of their own. */
function newDot(topics) {
  const label = { role: "img", "aria-label": "Holds new topics", title: "Holds new topics" };
  return topics.some((topic) => topic.holdsNew) && h("span.dot", label);
}

function linesIn(height) {
  return Math.floor((height - 8) / LINE + 1e-6);
}
