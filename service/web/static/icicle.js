import { topicAddress } from "./address.js";
import { fill, h } from "./dom.js";
import { counted, number, percent } from "./format.js";
import { layOut } from "./layout.js";
import { pathTo } from "./outline.js";

const NARROWEST_COLUMN = 175;
const MOST_COLUMNS = 4;
// A few topics would look like slabs if they filled a tall window.
const TALLEST_LEAF = 120;
const PAGE = 100;
// For judging how much text a cell can hold; they follow browse.css.
const LINE = 18;
const CHARACTER = 6.9;

/** The zoomable picture of the tree. Every cell is a link, and the arrow keys move among them. */
export class Icicle {
  element = h("nav.icicle", { "aria-label": "Topic tree", onkeydown: (event) => this.#key(event) });
  #scene = null;
  #cells = [];
  #limit = PAGE;

  constructor() {
    // A frame later, since drawing may bring a scroll bar and so change the size once more.
    new ResizeObserver(() => requestAnimationFrame(() => this.#resized())).observe(this.element);
  }

  /** How many levels fit side by side. */
  get columns() {
    const fitting = Math.floor(this.element.offsetWidth / NARROWEST_COLUMN);
    return Math.min(Math.max(fitting, 2), MOST_COLUMNS);
  }

  /** `lit` maps the topics on a routed path, and its alternatives, to their confidence. */
  draw({ focus, selected, lit, destination }) {
    const zoomed = this.#scene !== null && focus.id !== this.#scene.focus.id;
    if (zoomed) this.#limit = PAGE;
    this.#scene = { focus, selected, lit, path: new Set(pathTo(destination ?? selected)) };
    this.#paint(zoomed);
    const target = this.#cells.find((cell) => cell.topic === (destination ?? selected));
    if (zoomed) this.element.scrollTop = 0;
    if (target && target.top + target.height > this.element.scrollTop + this.element.clientHeight) {
      this.element.scrollTop = target.top - this.element.clientHeight / 2;
    }
  }

  #room() {
    const { offsetWidth: width, offsetHeight: height } = this.element;
    return { width, height: matchMedia("(max-width: 860px)").matches ? 420 : height };
  }

  #resized() {
    const { width, height } = this.#room();
    const drawn = this.#scene?.room;
    if (drawn && width && (width !== drawn.width || height !== drawn.height)) this.#paint(false);
  }

  #paint(zoomed) {
    const { focus, path } = this.#scene;
    const room = (this.#scene.room = this.#room());
    const columns = Math.min(this.columns, focus.height);
    const height = Math.min(room.height, focus.leaves * TALLEST_LEAF);
    const before = new Map(this.#cells.map((cell) => [cell.topic?.id, cell]));
    const held = this.#cells.find((cell) => cell.element === document.activeElement);

    this.#cells = layOut(focus, { height, columns, kept: path, limit: this.#limit });
    for (const cell of this.#cells) {
      cell.width = (room.width * cell.span) / columns;
      cell.box = {
        left: `${(100 * cell.column) / columns}%`,
        width: `${(100 * cell.span) / columns}%`,
        top: `${cell.top}px`,
        height: `${cell.height}px`,
      };
      cell.element = cell.topic ? this.#topicCell(cell) : this.#bundleCell(cell);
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

  #glide(before) {
    for (const cell of this.#cells) {
      const from = cell.topic && before.get(cell.topic.id)?.box;
      const frames = from ? [from, cell.box] : [{ opacity: 0 }, { opacity: 1 }];
      cell.element.animate(frames, { duration: 240, easing: "ease-out" });
    }
  }

  #topicCell({ topic, box, height, column, opens }) {
    const { selected, lit, path } = this.#scene;
    const confidence = lit?.get(topic);
    const lines = Math.floor((height - 8) / LINE);
    const nameLines = Math.min(Math.max(lines, 1), lines > 3 ? 3 : 2);
    const element = h(
      "a.cell",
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
        confidence === undefined
          ? h("span.size", number(topic.size))
          : h("span.confidence", percent(confidence)),
        topic.children.length > 0 && !opens && h("span.deeper", { "aria-hidden": "true" }, "›"),
      ),
      lines > 2 && keywordLines(topic, Math.min(lines - 2, 3)),
    );
    if (lit) {
      const part = confidence === undefined ? "dimmed" : path.has(topic) ? "lit" : "rival";
      element.classList.add(part);
    }
    return element;
  }

  #bundleCell({ bundle, above, box, width, height, column }) {
    const style = { ...box, "--hue": above.hue, "--level": column };
    const lines = Math.max(Math.floor((height - 8) / LINE), 1);
    const label = h(
      "span.names",
      { style: { "--lines": lines } },
      sampleNames(bundle, width, lines),
    );
    if (column === 0) {
      const more = () => {
        const next = this.#limit;
        this.#limit += PAGE;
        this.#paint(false);
        this.#cells.filter((cell) => cell.column === 0)[next].element.focus();
      };
      const text = h("span.names", `Show more of ${counted(bundle.length, "smaller topic")}`);
      return h("button.cell.bundle", { tabindex: -1, style, onclick: more }, text);
    }
    const title = `${counted(bundle.length, "topic")} in ${above.name}`;
    const attributes = { href: topicAddress(above.id), tabindex: -1, title, style };
    return h(this.#scene.lit ? "a.cell.bundle.dimmed" : "a.cell.bundle", attributes, label);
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

function keywordLines(topic, lines) {
  const further = topic.keywords.filter((keyword) => !topic.name.includes(keyword));
  const attributes = { dir: "auto", "aria-hidden": "true", style: { "--lines": lines } };
  return h("span.hint", attributes, further.slice(0, 5).join(" · "));
}

/** As many whole names as fit, and a count of the rest. */
function sampleNames(topics, width, lines) {
  // Some room is lost at the end of each line, and the count takes some.
  let room = lines * ((width - 24) / CHARACTER - 4) - 8;
  const names = [];
  for (const { name } of topics) {
    // Characters from here up, as in Chinese or Japanese, are twice as wide.
    room -= name.length + (name.match(/[\u2e80-\uffff]/g)?.length ?? 0) + 2;
    if (room < 0) break;
    names.push(h("bdi", name), " · ");
  }
  const rest = topics.length - names.length / 2;
  if (rest === 0) return names.slice(0, -1);
  return [names, h("b", names.length ? `${number(rest)}\u00a0more` : counted(rest, "topic"))];
}
