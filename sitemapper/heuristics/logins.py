"""Knowing a login page and its form, and whether a page was shown to a member or a stranger."""

import re
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from turbohtml import Element

from sitemapper.heuristics.actions import is_log_out, plain_words
from sitemapper.heuristics.vocabulary import any_of, words
from sitemapper.web.markup import Markup
from sitemapper.web.routes import as_path
from sitemapper.web.urls import split_url

_LONGEST_LABEL = 40
_MOST_LINKS_AT_A_CODE = 15
_TYPED = ("text", "email", "tel", "number", "")


class Visitor(StrEnum):
    """Whom a page takes its visitor for."""

    MEMBER = "member"
    """It offers to log out."""
    STRANGER = "stranger"
    """It offers to log in."""
    UNKNOWN = "unknown"
    """It offers neither, or both."""


class Form(NamedTuple):
    """A login form, as a browser would send it before anything is typed."""

    method: str
    action: str
    base: str
    codec: str
    values: list[tuple[str, str]]
    """Its hidden fields, its defaults and its button."""
    user_field: str
    password_field: str
    has_captcha: bool


def visitor_of(markup: Markup) -> Visitor:
    offers_log_out = False
    offers_log_in = login_form(markup) is not None
    for element in markup.tree.select("a[href], form[action], button"):
        address = element.attr("href") or element.attr("action") or ""
        labels = _names_in(address) if _hint().search(address) else []
        text = element.text.strip() if element.tag != "form" else ""
        if len(text) <= _LONGEST_LABEL:
            labels.append(text)
        if any(map(is_log_out, labels)):
            offers_log_out = True
        elif any(map(_is_log_in, labels)):
            offers_log_in = True
    if offers_log_out == offers_log_in:
        return Visitor.UNKNOWN
    return Visitor.MEMBER if offers_log_out else Visitor.STRANGER


def is_login_url(url: str) -> bool:
    """Whether a redirect to the URL asks for a login, as /wp-login.php and /?do=login do."""
    parts = split_url(as_path(url))
    commands = [value for name, value in parts.params if _picks_a_page(name, value)]
    names = plain_words(unquote(" ".join([parts.host.partition(".")[0], parts.path, *commands])))
    return bool(re.search(rf"\b{any_of('logins.log_in', 'logins.provider')}\b", names))


def login_form(markup: Markup) -> Element | None:
    """Returns the form that logs in, and not one that registers or changes a password."""
    forms = [form for form in markup.tree.select("form") if len(_password_inputs(form)) == 1]
    best = max(forms, key=_login_score, default=None)
    return best if best is not None and _login_score(best) >= 0 else None


def read_form(markup: Markup, taken: set[str]) -> Form | None:
    """Reads the page's login form. `taken` has the inputs that are not for the user's name."""
    form = login_form(markup)
    if form is None:
        return None
    button = _login_button(form)
    user = _user_input(form, taken)
    values = list(form.form_data())
    if button is not None and (name := button.attr("name")):
        is_an_image = _type_of(button) == "image"
        pressed = [(f"{name}.x", "1"), (f"{name}.y", "1")]
        values += pressed if is_an_image else [(name, button.attr("value") or "")]

    def attribute(name: str) -> str:
        """A button's formaction or formmethod outranks the form's own."""
        of_button = button.attr(f"form{name}") if button is not None else None
        return (of_button or form.attr(name) or "").strip()

    return Form(
        method=attribute("method").lower(),
        action=attribute("action"),
        base=next((base.attr("href") or "" for base in markup.all("base")), ""),
        codec=markup.query_codec,
        values=values,
        user_field=(user.attr("name") or "") if user is not None else "",
        password_field=_password_inputs(form)[0].attr("name") or "",
        has_captcha=_has_captcha(form),
    )


def _password_inputs(form: Element) -> list[Element]:
    return [field for field in form.select("input") if _type_of(field) == "password"]


def _user_input(form: Element, taken: set[str]) -> Element | None:
    """Returns the input for the user's name. `taken` has the names that are filled otherwise."""
    before_the_password = []
    for field in form.select("input[name]"):
        if _type_of(field) == "password":
            break
        if _type_of(field) in _TYPED and field.attr("name") not in taken:
            before_the_password.append(field)
    # The last of equals wins, since a trap for robots tends to come first.
    return max(reversed(before_the_password), key=_user_score, default=None)


def _login_button(form: Element) -> Element | None:
    """Returns the button that says "Log in", or else the one that Enter presses."""
    kinds = {"input": ("submit", "image"), "button": ("submit", "")}
    buttons = [each for each in form.select("input, button") if _type_of(each) in kinds[each.tag]]
    saying_so = (each for each in buttons if _has("log_in", _label_of(each)))
    return next(saying_so, buttons[0] if buttons else None)


def _has_captcha(form: Element) -> bool:
    captcha = words("logins.field.captcha")
    marks = ("name", "class", "id", "src")
    elements = [form, *form.select("*")]
    return any(captcha.search(each.attr(mark) or "") for each in elements for mark in marks)


def asks_for_a_code(markup: Markup) -> bool:
    """Whether the page has the input of a second factor."""
    code = words("logins.field.second_factor")
    fields = [field for field in markup.tree.select("form input") if _type_of(field) in _TYPED]
    if len(markup.all("a")) > _MOST_LINKS_AT_A_CODE and visitor_of(markup) == Visitor.MEMBER:
        return False  # It is a voucher's.
    marks = ("name", "id", "autocomplete")
    return any(code.search(field.attr(mark) or "") for field in fields for mark in marks)


def _login_score(form: Element) -> int:
    password = _password_inputs(form)[0]
    button = _login_button(form)
    names = [form.attr(name) or "" for name in ("id", "name", "class", "action")]
    said = _label_of(button) if button is not None else ""
    typed = [field for field in form.select("input") if _type_of(field) in _TYPED]
    score = {"current-password": 2, "new-password": -2}.get(password.attr("autocomplete") or "", 0)
    score += 3 * (_has("log_in", said) or -_has("register", said))
    score += _has("log_in", " ".join(names)) - 2 * _has("register", " ".join(names))
    return score - (len(typed) > 2)


def _user_score(field: Element) -> int:
    is_named = bool(words("logins.field.user").search(field.attr("name") or ""))
    is_unseen = field.attr("tabindex") == "-1" or "none" in (field.attr("style") or "")
    is_declared = field.attr("autocomplete") in ("username", "email")
    return 2 * is_declared + is_named + (_type_of(field) == "email") - 4 * is_unseen


def _type_of(field: Element) -> str:
    return (field.attr("type") or "").strip().lower()


def _label_of(button: Element) -> str:
    return f"{button.text} {button.attr('value') or ''} {button.attr('name') or ''}"


def _has(kind: str, text: str) -> bool:
    return bool(re.search(rf"\b{any_of(f'logins.{kind}')}\b", plain_words(text)))


@lru_cache(maxsize=4096)
def _is_log_in(label: str) -> bool:
    """Matches "Log in", "wp-login" and "Login or register", but not "Login history"."""
    name = rf"(?:wp |user |special user )?{any_of('logins.log_in')}"
    return bool(
        re.fullmatch(rf"{name}(?: (?:\w+ )?{any_of('logins.register')})?", plain_words(label))
    )


def _picks_a_page(name: str, value: str) -> bool:
    is_a_route = words("urls.parameter.command", "actions.parameter.route").fullmatch(name)
    return bool(is_a_route) or (name == "title" and ":" in unquote(value))


def _names_in(href: str) -> list[str]:
    """The last segment of a link's path without its ending, and the values that pick a page."""
    path, *params = re.split("[?&;]", href)
    pairs = (param.partition("=") for param in params)
    names = [path, *(unquote(value) for name, _, value in pairs if _picks_a_page(name, value))]
    return [name.rstrip("/").rpartition("/")[2].partition(".")[0] for name in names]


@cache
def _hint() -> re.Pattern[str]:
    """A quick test that most links fail."""
    either = any_of("logins.log_in", "actions.verb.log_out").replace(" ", ".")
    return re.compile(either, re.IGNORECASE)
