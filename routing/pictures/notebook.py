"""An outline as plain HTML for a notebook: no script, and the notebook's own colours and font."""

from html import escape

from topictree.routing.tree.outline import Outline, Topic

# A notebook stores its outputs, so a large tree shows only its upper levels and largest topics.
MOST_TOPICS = 400
# A tree this small is shown unfolded.
UNFOLDED = 40
KEYWORDS = 5
# Successive hues this far apart never repeat, and neighbours differ plainly.
GOLDEN_ANGLE = 137.5


def outline_html(outline: Outline) -> str:
    """Nested folding rows, largest first, each with a bar for its share of the documents."""
    top = _by_size(outline.children[None])
    documents = sum(topic.size for topic in top)
    by_level = sorted(outline.topics, key=lambda t: (len(outline.paths[t.id]), -t.size))
    shown = {topic.id for topic in by_level[:MOST_TOPICS]}
    hues = {topic.id: (220 + place * GOLDEN_ANGLE) % 360 for place, topic in enumerate(top)}
    longest = max(top[0].size, 1)
    unfolded = " open" if len(outline.topics) <= UNFOLDED else ""

    def rows(topics: list[Topic]) -> str:
        kept = [topic for topic in _by_size(topics) if topic.id in shown]
        left_out = len(topics) - len(kept)
        more = f'<div style="opacity:.7">{left_out:,} more not shown</div>' if left_out else ""
        return "".join(map(branch, kept)) + more

    def branch(topic: Topic) -> str:
        row = _row(topic, topic.size / longest, hues[outline.paths[topic.id][0].id])
        if not outline.children[topic.id]:
            return f'<div style="margin-left:1.1em">{row}</div>'
        return (
            f'<details{unfolded}><summary style="cursor:pointer;display:list-item">{row}</summary>'
            f'<div style="margin-left:1.5em">{rows(outline.children[topic.id])}</div></details>'
        )

    return (
        '<div style="line-height:1.7;text-align:left">'
        f"<div><b>{len(outline.leaves):,}</b> leaf topics over <b>{documents:,}</b> documents</div>"
        f"{rows(top)}</div>"
    )


def _by_size(topics: list[Topic]) -> list[Topic]:
    return sorted(topics, key=lambda topic: -topic.size)


def _row(topic: Topic, share: float, hue: float) -> str:
    bar = (
        '<span style="display:inline-block;width:5em;margin-right:.6em">'
        f'<span style="display:block;height:.6em;min-width:2px;width:{share:.0%};'
        f'border-radius:2px;background:hsl({hue:.0f},55%,55%)"></span></span>'
    )
    keywords = escape(", ".join(topic.keywords[:KEYWORDS]))
    # These classes keep MathJax from reading a name with dollar signs as a formula.
    return (
        f'<span class="tex2jax_ignore mathjax_ignore">{bar}<b><bdi>{escape(topic.name)}</bdi></b> '
        f"{topic.size:,} <code>{escape(topic.id)}</code> "
        f'<bdi style="opacity:.7">{keywords}</bdi></span>'
    )
