import { topicAddress } from "./address.js";
import { fill, h, note } from "./dom.js";
import { Icicle } from "./icicle.js";
import { pathTo } from "./outline.js";
import { searchBox } from "./search.js";

/** Breadcrumbs, search, the icicle and a side panel: all that the page and its export share. */
export class TopicBrowser {
  #icicle = new Icicle(() => this.#again());
  #crumbs = h("ol");
  #panel = h("aside.panel", { "aria-label": "Details", tabindex: -1 });
  #legend = h("span", h("i", "Italics"), " mark discovered topics; the others are your labels. ");
  #outline = null;
  #focusId = null;
  #again;

  /** `above` goes over the picture. */
  constructor(above = null) {
    const toolbar = h(
      "div.toolbar",
      h("nav.crumbs", { "aria-label": "Breadcrumbs" }, this.#crumbs),
      searchBox(() => this.#outline.topics),
    );
    const help = note(
      "Height shows the number of documents. Choose a topic to zoom in. ",
      this.#legend,
      h("span.dots", "A dot leads to new topics. "),
      h("span.keys", "Arrow keys move, Esc zooms out, / searches."),
    );
    const chart = h("div.chart", toolbar, this.#icicle.element, help);
    this.element = h("div.browser", above, chart, this.#panel);
  }

  /** Zoom to a topic, or for a leaf as little as brings it into view. */
  select(outline, topic) {
    this.#again = () => this.select(outline, topic);
    const focus = topic.children.length ? topic : this.#viewpoint(topic, this.#focusId);
    this.#draw(outline, topic, { focus, selected: topic });
  }

  /** Light up the way to `destination`, with `likeliest` in view. `lit` gives the confidences. */
  light(outline, { destination, likeliest, lit }) {
    this.#again = () => this.light(outline, { destination, likeliest, lit });
    const focus = this.#viewpoint(likeliest, null);
    this.#draw(outline, focus.depth > destination.depth ? focus : destination, {
      focus,
      selected: outline.root,
      destination,
      likeliest,
      lit,
    });
  }

  /** Fill the side panel. */
  tell(...content) {
    const held = this.#panel.contains(document.activeElement);
    fill(this.#panel, content).scrollTop = 0;
    if (held) this.#panel.focus({ preventScroll: true });
  }

  /** The topic to zoom to so that `topic` is in view: the preferred one, if that will do. */
  #viewpoint(topic, preferredId) {
    const near = pathTo(topic.above ?? topic).slice(-this.#icicle.columns);
    return near.find((step) => step.id === preferredId) ?? (preferredId ? near.at(-1) : near[0]);
  }

  #draw(outline, topic, scene) {
    this.#outline = outline;
    this.#legend.hidden = !outline.isGuided;
    this.#focusId = scene.focus.id;
    const held = this.#crumbs.contains(document.activeElement);
    const crumb = (step) => {
      const attributes = { href: topicAddress(step.id), "aria-current": step === topic && "page" };
      return h("li", h("a", attributes, h("bdi", step.name)));
    };
    fill(this.#crumbs, pathTo(topic).map(crumb));
    if (held) this.#crumbs.lastChild.firstChild.focus();
    this.#icicle.draw(scene);
  }
}

export function masthead(...content) {
  const mark = h("img", { src: document.querySelector("link[rel=icon]").href, alt: "" });
  return h("header.masthead", h("h1", mark, h("span", "topictree")), content);
}
