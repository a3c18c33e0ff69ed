"""A taxonomy: the user's categories as a list of `{name, description, examples, children}`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from topictree.routing.errors import InvalidInput
from topictree.routing.tree.labels import Category, Label, as_label, label_key
from topictree.routing.tree.options import MAX_DEPTH, MOST_LEAVES
from topictree.routing.tree.outline import Outline

# It is stored with every version. This also bounds what YAML's aliases can expand to.
MOST_CHARACTERS = 4_000_000
FIELDS = ("name", "description", "examples", "children")


class Located(dict[str, Any]):
    """An entry that knows its line in a file."""

    line = 0


def categories_of(entries: Any, source: str = "the taxonomy") -> tuple[Category, ...]:
    """Each parent comes before its children. An entry that is only a name may be a string."""
    if not (_is_list(entries) and entries):
        raise InvalidInput(f"A taxonomy is a list of topics, each with a name; {source} is not.")
    found: dict[tuple[int, str], Category] = {}
    characters = 0
    for place, category in _walk(entries, (), source):
        label = category.label
        first = found.setdefault((len(label), label_key(label)[-1]), category)
        if first is not category:
            raise InvalidInput(
                f"{place} repeats the name of {' > '.join(first.label)!r}. A name is given once,"
                " under one parent."
            )
        characters += sum(map(len, (label[-1], category.description, *category.examples)))
        if len(found) > MOST_LEAVES or characters > MOST_CHARACTERS:
            raise InvalidInput(
                f"{place} passes the limit of {MOST_LEAVES:,} topics and {MOST_CHARACTERS:,}"
                " characters."
            )
    return tuple(found.values())


def entries_of(outline: Outline) -> list[dict[str, Any]]:
    """The user's own topics, in the form that `categories_of` reads."""
    entries: dict[str | None, dict[str, Any]] = {None: {"children": []}}
    for topic, category in _categories_in(outline).items():
        fields = (category.label[-1], category.description, list(category.examples))
        entries[topic] = {name: value for name, value in zip(FIELDS, fields, strict=False) if value}
        parent = outline.by_id[topic].parent
        above = entries[parent and outline.label_holder(parent)]
        above.setdefault("children", []).append(entries[topic])
    return entries[None]["children"]


def has_categories(outline: Outline, taxonomy: Sequence[Category]) -> bool:
    """Whether the tree has them all just so, and a build has nothing to take from them."""
    own = _categories_in(outline)
    known = {
        (key, category.description, category.examples)
        for topic, category in own.items()
        for key in (label_key(category.label), *outline.by_id[topic].labels)
        if outline.by_id[topic].declared
    }
    return all((label_key(c.label), c.description, c.examples) in known for c in taxonomy)


def _categories_in(outline: Outline) -> dict[str, Category]:
    return {
        topic.id: Category(
            outline.labels[topic.id], topic.description * topic.described, topic.examples
        )
        for topic in outline.topics
        if topic.labelled
    }


def _walk(entries: Sequence[Any], parent: Label, source: str) -> Iterator[tuple[str, Category]]:
    for number, given in enumerate(entries, 1):
        entry = {"name": given} if _is_text(given) else given
        under = f" under {' > '.join(parent)!r}" if parent else ""
        line = f" (line {entry.line})" if isinstance(entry, Located) else ""
        place = f"Topic {number}{under} in {source}{line}"
        try:
            category, children = _read_entry(entry, parent)
        except InvalidInput as error:
            raise InvalidInput(f"{place} cannot be used. {error}") from None
        yield place, category
        yield from _walk(children, category.label, source)


def _read_entry(entry: Any, parent: Label) -> tuple[Category, Sequence[Any]]:
    if not isinstance(entry, Mapping):
        raise InvalidInput(f"A topic has the fields {', '.join(FIELDS)}.")
    for field in (field for field in entry if field not in FIELDS):
        raise InvalidInput(f"{str(field)[:40]!r} is none of the fields {', '.join(FIELDS)}.")
    name, description, examples, children = (entry.get(field) for field in FIELDS)
    if not (_is_text(name) and as_label(name)):
        raise InvalidInput("It needs a name.")
    if len(parent) == MAX_DEPTH:
        raise InvalidInput(f"A taxonomy has {MAX_DEPTH} levels at most.")
    if not (description is None or _is_text(description)):
        raise InvalidInput("Its description must be text.")
    if not (examples is None or (_is_list(examples) and all(map(_is_text, examples)))):
        raise InvalidInput("Its examples must be a list of texts. Quote any that holds a colon.")
    if not (children is None or _is_list(children)):
        raise InvalidInput("Its children must be a list of topics.")
    texts = [_storable(text) for text in (description or "", *(examples or ()))]
    return Category.of((*parent, *as_label(name)), texts[0], texts[1:]), children or ()


def _storable(text: object) -> str:
    return str(text).replace("\0", " ").encode(errors="replace").decode()


def _is_text(value: Any) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)
