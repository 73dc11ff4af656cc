"""Checking SITEMAPPER_FIELDS before the first page needs them."""

import re
from collections.abc import Mapping
from typing import Any

from cssselect import SelectorError
from parsel import Selector
from parsel.csstranslator import HTMLTranslator

from sitemapper.config.values import as_flag, as_pattern, one_of
from sitemapper.errors import UsageError
from sitemapper.readers.fields import Field

_SOURCES = ("css", "xpath", "json_ld")
_STEP = re.compile(r"(?!\d+$)@?[\w:-]+")
_STRING = re.compile(r"\"[^\"]*\"|'[^']*'")
_CALL = re.compile(r"([A-Za-z][\w-]*(?::[A-Za-z][\w-]*)?)\s*\(")
_OPERATORS = ("and", "or", "div", "mod")


def read_field(name: str, spec: object) -> Field:
    where = f"SITEMAPPER_FIELDS[{name!r}]"
    if isinstance(spec, str):
        spec = {"css": spec}
    if not isinstance(spec, Mapping):
        raise UsageError(f"{where} must be a CSS selector or a dict.")
    for key in spec:
        one_of(where, key, (*_SOURCES, "re", "all", "urls"))
    sources = [source for source in _SOURCES if source in spec]
    if len(sources) != 1 or not isinstance(spec[sources[0]], str):
        raise UsageError(f"{where} needs one selector: either css, xpath or json_ld.")
    return Field(
        name,
        xpath="" if "json_ld" in spec else _read_xpath(where, spec),
        json_ld=_read_path(where, spec["json_ld"]) if "json_ld" in spec else (),
        re=as_pattern(f"{where}: re", spec["re"]) if spec.get("re") else None,
        all=as_flag(f"{where}: all", spec.get("all", False)),
        urls=as_pattern(where, spec["urls"]) if spec.get("urls") else None,
    )


def _read_path(where: str, path: str) -> tuple[str, ...]:
    steps = tuple(step.strip() for step in path.split("."))
    if not all(_STEP.fullmatch(step) for step in steps):
        raise UsageError(
            f"{where}: {path!r} is not a JSON-LD path. Give a type and then keys, as in "
            "Product.offers.price. Lists are stepped through, so they need no index."
        )
    return steps


def _read_xpath(where: str, spec: Mapping[str, Any]) -> str:
    is_css = "css" in spec
    selector: str = spec["css" if is_css else "xpath"]
    try:
        xpath = HTMLTranslator().css_to_xpath(selector) if is_css else selector
        Selector(text="<p>").xpath(xpath)
        _check_functions(xpath)
    except (SelectorError, ValueError) as error:
        message = f"{where}: {selector!r} is not a valid selector: {error}."
        if is_css and "/" in selector:
            message += ' For XPath, write {"xpath": ...}.'
        raise UsageError(message) from None
    return xpath


def _check_functions(xpath: str) -> None:
    """lxml looks a function up only when it reaches an element to call it on."""
    for name in _CALL.findall(_STRING.sub("", xpath)):
        try:
            Selector(text="<p>").xpath(f"{name}()")
        except Exception as error:
            if name not in _OPERATORS and re.search("Unregistered|namespace", str(error)):
                raise ValueError(f"there is no function {name}") from None
