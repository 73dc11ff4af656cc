"""Turning the code, tables, tabs and notes that themes draw back into what their author wrote."""

import re

from turbohtml import Element

from sitemapper.heuristics.vocabulary import words
from sitemapper.web.markup import outermost
from sitemapper.web.visible import flatten

# The converter would run the text of these together.
_OTHER_BLOCKS = "button center dialog fieldset form hgroup legend option search".split()  # noqa: SIM905
_LINE_NUMBERS = (
    ".linenos, .lineno, .ln, .lnt, .line-number, .linenumber, .line-numbers-rows, "
    ".react-syntax-highlighter-line-number, .gutter"
)
_LANGUAGE = re.compile(
    r"\b(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourceCode )([\w+#-]+)"
)
_LANGUAGE_NAME = re.compile(r"[\w+#-]{1,30}")
_NO_LANGUAGE = ("default", "none", "text", "plaintext", "wrapper", "container")
_LEVELS_AROUND_CODE = 4
_TAB_LABELS = "[role=tab], [class*=tab i] > label"
_ROWS = ":scope > tr, :scope > * > tr"
_MOST_ADDED_CELLS = 10_000


def prepare_blocks(content: Element) -> None:
    for table in content.select("table"):
        _drop_line_numbers(table)
    for block in outermost(content.select("pre")):
        _prepare_code(block)
    _prepare_tabs(content)
    for box in content.select(":is(div, aside, section, p)[class]"):
        if words("content.note.box").search(box.attr("class") or ""):
            _prepare_note(box)
    flatten(list(content.iter_elements(_OTHER_BLOCKS)))
    for table in content.select("table"):
        _prepare_table(table)


def _drop_line_numbers(table: Element) -> None:
    """Highlighters set code beside its numbers in a table: in one row, or in one for each line."""
    rows = [row.select(":scope > *") for row in table.select(_ROWS)]
    if not rows or any(len(cells) != 2 for cells in rows):
        return
    numbers = "".join("".join(cells[0].text.split()) for cells in rows)
    if numbers and not numbers.isdecimal():
        return
    block = rows[0][1].select_one("pre")
    is_named = words("content.part.code_table").search(table.attr("class") or "")
    if len(rows) == 1 and block:
        table.tag = "div"
        table.clear()
        table.append(block)
    elif is_named or table.closest("pre"):
        code = "\n".join(cells[1].text.strip("\n") for cells in rows)
        table.tag = "pre"
        table.text = code


def _prepare_code(block: Element) -> None:
    language = _language_of(block)
    for part in block.select(f"{_LINE_NUMBERS}, button"):
        if part.tag == "button" or not part.text.strip("0123456789. \n"):
            part.extract()
    for line_break in block.select("br"):
        line_break.tag = "span"
        line_break.text = "\n"
    # A style may give each line a block of its own, with no line break between them.
    is_unbroken = "\n" not in block.text.strip()
    for line in reversed(block.select("div, li, .line, .code-line" if is_unbroken else "div, li")):
        after = line.next_sibling
        if not line.text.endswith("\n") and not (after and after.text.startswith("\n")):
            line.text += "\n"
    code = Element("code", {"class": f"language-{language}"} if language else {})
    code.text = block.text
    block.replace_with(Element("pre", children=[code]))


def _language_of(block: Element) -> str | None:
    """Highlighters name the language on the block, in it or around it."""
    around = [box for box in block.ancestors if isinstance(box, Element)][:_LEVELS_AROUND_CODE]
    for holder in (*block.select("code")[:1], block, *around):
        names = [holder.attr("data-language"), holder.attr("data-lang")]
        names += _LANGUAGE.findall(holder.attr("class") or "")
        for name in filter(None, names):
            if _LANGUAGE_NAME.fullmatch(name):
                return None if name in _NO_LANGUAGE else name
    return None


def _prepare_tabs(content: Element) -> None:
    """Each label becomes a line of its own, above its panel if the two can be paired."""
    labels = outermost(content.select(_TAB_LABELS))
    if not labels:
        return
    panels = content.select("[role=tabpanel], .tabbed-block")
    by_id = {panel.attr("id"): panel for panel in panels if panel.attr("id")}
    for number, label in enumerate(labels):
        in_order = panels[number] if len(panels) == len(labels) else None
        panel = by_id.get(label.attr("aria-controls"), in_order)
        if label.select_one("h1, h2, h3, h4, h5, h6, [role=tabpanel]") or not label.text.strip():
            continue
        line = _bold_line(label.to_text())
        if panel is None:
            label.replace_with(line)
        else:
            (label.closest("li:not([role=tabpanel] *)") or label).extract()
            panel.insert(0, line)


def _bold_line(text: str) -> Element:
    bold = Element("strong")
    bold.text = text
    return Element("p", children=[bold])


def _prepare_note(box: Element) -> None:
    """A note or a warning becomes a quotation under its title."""
    if not box.text.strip() or box.closest("blockquote, table") or box.select_one("h1, h2"):
        return
    kind = words("content.note.kind").search(box.attr("class") or "")
    box.tag = "blockquote"
    title = box.select_one("[class*=title i], [class*=heading i]")
    text = box.text.strip()
    if title and title.text.strip() and text.startswith(title.text.strip()):
        title.replace_with(_bold_line(title.to_text()))
    elif kind and not text.lower().startswith(kind[0].lower()):
        box.insert(0, _bold_line(kind[0].capitalize()))


def _prepare_table(table: Element) -> None:
    """A table in Markdown has one line for a row. One that needs more becomes plain blocks."""
    caption = table.select_one(":scope > caption")
    if caption:
        caption.tag = "p"
        table.insert_before(caption.extract())
    blocks = table.select("pre")
    is_layout = table.attr("role") == "presentation" or table.select_one("table, h1, h2, h3")
    has_code = any("\n" in block.text.strip() for block in blocks)
    grid = None if is_layout or has_code else _grid_of(table)
    if not grid:
        flatten([*table.select(":scope > * > tr > *, :scope > * > tr, :scope > *"), table])
        return
    for block in blocks:
        block.tag = "p"
    # The converter would write any table but a plain, even one as raw HTML, attributes and all.
    rows = [
        Element("tr", children=[Element("td", children=list(cell or ())) for cell in row])
        for row in grid
    ]
    table.replace_with(Element("table", children=rows))


def _grid_of(table: Element) -> list[list[Element | None]] | None:
    """Rows of one length, with None where a cell spans. Returns None if that takes too many."""
    grid = []
    added = 0
    covered_until: dict[int, int] = {}  # By column, the first row that no cell above reaches.
    for number, row in enumerate(table.select(_ROWS)):
        cells = row.select(":scope > :is(td, th)")
        places: list[Element | None] = []
        for cell in cells:
            while covered_until.get(len(places), 0) > number:
                places.append(None)
            columns = range(len(places), len(places) + _span(cell, "colspan"))
            covered_until.update(dict.fromkeys(columns, number + _span(cell, "rowspan")))
            places += [cell, *[None] * (len(columns) - 1)]
        added += len(places) - len(cells)
        if added > _MOST_ADDED_CELLS:
            return None
        if places:
            grid.append(places)
    width = max(map(len, grid), default=0)
    if added + sum(width - len(places) for places in grid) > _MOST_ADDED_CELLS:
        return None
    return [places + [None] * (width - len(places)) for places in grid]


def _span(cell: Element, name: str) -> int:
    span = (cell.attr(name) or "").strip()
    return max(1, int(span)) if span.isdecimal() and len(span) < 3 else 1
