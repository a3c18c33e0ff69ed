import { topicAddress } from "./address.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { pathName } from "./outline.js";

const MOST_MATCHES = 50;
// Without its ending, "deliveries" is found in "delivery", and "refunds" in "refunded".
const ENDING = /(?<=.{3})(?:ies|ied|ing|ed|es|[sey])$/;

/** Without case or accents, so that "cafe" finds "Café". */
function plain(text) {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();
}

/** Topics that hold every word of the query, by id, then name, then keyword; largest first. */
export function findTopics(topics, query) {
  const whole = plain(query.trim());
  const words = whole.split(/\s+/);
  const stems = words.map((word) => word.replace(ENDING, ""));
  const rank = (topic) => {
    const [name, all] = (topic.searched ??= [
      plain(topic.name),
      plain([topic.name, ...topic.keywords].join("\n")),
    ]);
    return [
      topic.id === whole || name === whole,
      name.startsWith(whole),
      words.every((word) => name.includes(word)),
      stems.every((stem) => name.includes(stem)),
      words.every((word) => all.includes(word)),
      stems.every((stem) => all.includes(stem)),
    ].indexOf(true);
  };
  return topics
    .map((topic) => [rank(topic), topic])
    .filter(([place]) => place >= 0)
    .sort(([a, first], [b, second]) => a - b || second.size - first.size)
    .map(([, topic]) => topic);
}

/** A search box with a list of matches. `topics()` gives what to search. "/" leads to it. */
export function searchBox(topics) {
  let matches = [];
  let active = 0;
  const list = h("ul.matches", { id: "matches", role: "listbox", "aria-label": "Matching topics" });
  const input = h("input", {
    type: "search",
    role: "combobox",
    placeholder: "Search topics",
    autocomplete: "off",
    "aria-label": "Search topics",
    "aria-controls": "matches",
    "aria-keyshortcuts": "/",
    oninput: search,
    onfocus: search,
    onblur: () => expand(false),
    onkeydown(event) {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (list.hidden || !matches.length || event.isComposing) return;
      if (event.key === "Enter") choose(matches[active]);
      if (step) {
        event.preventDefault();
        mark((active + step + matches.length) % matches.length);
      }
    },
  });

  function expand(open) {
    list.hidden = !open;
    input.ariaExpanded = String(open);
    if (!open) input.removeAttribute("aria-activedescendant");
  }

  function search() {
    expand(input.value.trim() !== "");
    if (list.hidden) return;
    const found = findTopics(topics(), input.value);
    matches = found.slice(0, MOST_MATCHES);
    const rest = found.length - matches.length;
    const more = `And ${number(rest)} more. Type another word to narrow the search.`;
    fill(list, matches.map(option), rest > 0 && h("li.none.more", { role: "status" }, more));
    if (matches.length) mark(0);
    else fill(list, h("li.none", { role: "status" }, "No topic has that name, keyword or id."));
  }

  function option(topic, place) {
    const onmousedown = (event) => {
      event.preventDefault();
      choose(topic);
    };
    const context =
      topic.depth > 1 ? pathName(topic.above) : topic.keywords.slice(0, 4).join(" · ");
    return h(
      "li",
      { id: `match-${place}`, role: "option", style: { "--hue": topic.hue }, onmousedown },
      h("span.swatch"),
      h("span", h("bdi", topic.name), h("small", context)),
      h("span.size", number(topic.size)),
    );
  }

  function mark(place) {
    active = place;
    [...list.children]
      .slice(0, matches.length)
      .forEach((item, at) => (item.ariaSelected = String(at === place)));
    input.setAttribute("aria-activedescendant", `match-${place}`);
    list.children[place].scrollIntoView({ block: "nearest" });
  }

  function choose(topic) {
    input.value = "";
    expand(false);
    location.hash = topicAddress(topic.id);
  }

  addEventListener("keydown", (event) => {
    if (
      event.key === "/" &&
      input.isConnected &&
      !event.target.closest("input, textarea, dialog")
    ) {
      event.preventDefault();
      input.focus();
    }
  });
  expand(false);
  return h("div.search", { role: "search" }, input, list);
}
