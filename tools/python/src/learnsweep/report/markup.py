"""Builds HTML in which all text is escaped unless it was built here."""

import html
from collections.abc import Iterable, Sequence
from itertools import islice

_MOST_ROWS = 1000
_MOST_UNSCROLLED = 20


class Html(str):
    """Finished markup."""


Content = str | Iterable["Content"]


def join(*contents: Content) -> Html:
    parts = []
    for content in contents:
        if isinstance(content, str):
            parts.append(content if isinstance(content, Html) else html.escape(content))
        else:
            parts.append(join(*content))
    return Html("".join(parts))


def tag(element: str, *contents: Content, **attributes: str) -> Html:
    """An element. Write `class_` for the attribute `class`."""
    opening = "".join(f' {k.rstrip("_")}="{html.escape(v)}"' for k, v in attributes.items())
    if element in ("br", "img", "meta"):
        return Html(f"<{element}{opening}>")
    return Html(f"<{element}{opening}>{join(*contents)}</{element}>")


def table(
    header: Sequence[str], given: Iterable[Sequence[Content]], count: int = 0, about: str = ""
) -> Html:
    """A table without its empty columns, after the words `about` it. A long one scrolls.

    Only the rows that are shown are taken from a generator, so `count` says how many it has.
    """
    count = len(given) if isinstance(given, Sequence) else count
    rows = list(islice(given, _MOST_ROWS))
    if not rows:
        return Html()
    filled = [i for i in range(len(header)) if any(row[i] for row in rows)]
    header, rows = [header[i] for i in filled], [[row[i] for i in filled] for row in rows]
    head = tag("thead", tag("tr", (tag("th", name) for name in header)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    words, whole = tag("p", about) if about else "", tag("table", head, body)
    if count <= _MOST_UNSCROLLED:
        return join(words, tag("div", whole, class_="table"))
    size = f"{count:,} rows."
    if count > _MOST_ROWS:
        size = f"The first {_MOST_ROWS:,} of {count:,} rows; findings.json has all."
    box = tag("div", whole, class_="table long", tabindex="0")
    return join(words, box, tag("p", size, class_="note"))
