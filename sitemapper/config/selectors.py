"""Checking SITEMAPPER_FIELDS and SITEMAPPER_CONTENT before the first page needs them."""

import re
from collections.abc import Mapping

from cssselect import SelectorError
from parsel import Selector
from parsel.csstranslator import HTMLTranslator

from sitemapper.config.values import as_flag, as_pattern, one_of
from sitemapper.errors import UsageError
from sitemapper.web.fields import Field
from sitemapper.web.markup import is_selector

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
        one_of(where, key, ("css", "xpath", "all", "urls"))
    selector = spec.get("css", spec.get("xpath"))
    if ("css" in spec) == ("xpath" in spec) or not isinstance(selector, str):
        raise UsageError(f"{where} needs one selector: either css or xpath.")
    try:
        xpath = HTMLTranslator().css_to_xpath(selector) if "css" in spec else selector
        Selector(text="<p>").xpath(xpath)
        _check_functions(xpath)
    except (SelectorError, ValueError) as error:
        hint = ' For XPath, write {"xpath": ...}.' if "css" in spec and "/" in selector else ""
        raise UsageError(f"{where}: {selector!r} is not a valid selector: {error}.{hint}") from None
    urls = as_pattern(where, spec["urls"]) if spec.get("urls") else None
    return Field(name, xpath, as_flag(f"{where}: all", spec.get("all", False)), urls)


def _check_functions(xpath: str) -> None:
    """lxml looks a function up only when it reaches an element to call it on."""
    for name in _CALL.findall(_STRING.sub("", xpath)):
        try:
            Selector(text="<p>").xpath(f"{name}()")
        except Exception as error:
            if name not in _OPERATORS and re.search("Unregistered|namespace", str(error)):
                raise ValueError(f"there is no function {name}") from None


def read_content(selector: str) -> str:
    if selector and not is_selector(selector):
        raise UsageError(f"SITEMAPPER_CONTENT: {selector!r} is not a valid CSS selector.")
    return selector
