"""Questions about where elements lie. Each takes linear time, however deep the page is nested."""

from collections.abc import Iterable

from turbohtml import Element, Node


def ancestors_of(elements: Iterable[Element]) -> set[Node]:
    found: set[Node] = set()
    for element in elements:
        for ancestor in element.ancestors:
            if ancestor in found:
                break
            found.add(ancestor)
    return found


def below(elements: list[Element], others: list[Element]) -> list[Element]:
    """Those of the elements that lie inside one of the others."""
    is_inside: dict[Node, bool] = dict.fromkeys(others, True)
    found = []
    for element in elements:
        passed = []
        answer = False
        for ancestor in element.ancestors:
            if ancestor in is_inside:
                answer = is_inside[ancestor]
                break
            passed.append(ancestor)
        is_inside.update(dict.fromkeys(passed, answer))
        if answer:
            found.append(element)
    return found


def outermost(elements: list[Element]) -> list[Element]:
    """Each of the elements that lies inside none of the rest, once."""
    if len(elements) < 2:
        return elements
    inner = set(below(elements, elements))
    return [element for element in dict.fromkeys(elements) if element not in inner]


def within(elements: Iterable[Element], tags: Iterable[str]) -> set[Element]:
    """Those of these elements and of their descendants that have one of the tags."""
    found: set[Element] = set()
    for element in elements:
        found.update(element.iter_elements(tags, include_self=True))
    return found
