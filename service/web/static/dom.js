// Elements are made here and nowhere else. A string always becomes a text node, never markup.

/** Make an element: h("a.button.small", {href, onclick}, "text", child, [more]). */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      // The security policy forbids style attributes, but not the style object.
      for (const [property, setting] of Object.entries(value)) {
        element.style.setProperty(property, setting);
      }
    } else if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (isPresent(value)) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, content);
}

/** Replace an element's children. Arrays are flattened; null, undefined and false are left out. */
export function fill(element, ...content) {
  const children = document.createDocumentFragment();
  for (const child of content.flat(Infinity).filter(isPresent)) children.append(child);
  element.replaceChildren(children);
  return element;
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

export function section(title, ...content) {
  return h("section", h("h3", title), content);
}

export function note(...content) {
  return h("p.note", content);
}

export function quoted(text) {
  return h("q", h("bdi", text));
}

export function joined(parts, separator = ", ") {
  return parts.map((part, place) => [place > 0 && separator, part]);
}

export function keywordList(words) {
  return h(
    "ul.keywords",
    words.map((word) => h("li", { dir: "auto" }, word)),
  );
}

/** Labelled figures side by side, from [label, value] pairs. */
export function figures(...pairs) {
  return h(
    "dl.figures",
    pairs.filter(isPresent).map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );
}

/** A bar filled to a share between 0 and 1. The figure always stands beside it as text. */
export function bar(share) {
  return h(
    "span.bar",
    { "aria-hidden": "true" },
    h("span", { style: { width: `${100 * share}%` } }),
  );
}
