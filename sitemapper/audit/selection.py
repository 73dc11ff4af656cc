"""The checks that a report runs: ours and a user's (SITEMAPPER_CHECKS, SITEMAPPER_AUDIT_LIMITS)."""

import inspect
import math
import re
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any
from zlib import crc32

from sitemapper.audit.check import Check, Severity
from sitemapper.audit.checks import CHECKS
from sitemapper.errors import UsageError, suggestion

Checks = Mapping[str, type[Check]]
"""By kind, worst first."""

_KIND = re.compile(r"[a-z][a-z0-9_]{0,59}")


def select_checks(listed: Mapping[Any, Any], limits: Mapping[str, Any]) -> Checks:
    """Takes the two settings, and raises UsageError for a mistake in either."""
    switched_off = [_load(name) for name, order in listed.items() if order is None]
    checks = {kind: check for kind, check in CHECKS.items() if check not in switched_off}
    wanted = {name: _order_of(name, order) for name, order in listed.items() if order is not None}
    for check in map(_load, sorted(wanted, key=wanted.__getitem__)):
        if checks.setdefault(check.kind, check) is not check:
            raise UsageError(
                f"SITEMAPPER_CHECKS: two checks have the kind {check.kind!r}. "
                "Rename one, or switch the other off with None."
            )
    known = [name for check in (*CHECKS.values(), *checks.values()) for name in check.limits]
    numbers = {name: _limit(name, value, known) for name, value in limits.items()}
    severities: list[str] = [*Severity]
    ordered = sorted(checks.values(), key=lambda check: severities.index(check.severity))
    return {check.kind: _prepared(check, numbers) for check in ordered}


def _order_of(name: object, order: object) -> float:
    if isinstance(order, bool) or not isinstance(order, int | float):
        raise UsageError(f"SITEMAPPER_CHECKS: {name} needs a number, or None; got {order!r}.")
    return order


def _load(name: object) -> type[Check]:
    """One of ours may also be named by its kind."""
    check = name
    if isinstance(name, str):
        if "." not in name and name not in CHECKS:
            raise UsageError(
                f"SITEMAPPER_CHECKS: {name!r} is no import path, such as mychecks.NoPrice, "
                f"and no kind. {suggestion(name, CHECKS)}"
            )
        try:
            check = CHECKS.get(name) or resolve_name(name.strip())
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise UsageError(f"SITEMAPPER_CHECKS: cannot import {name} ({cause}).") from None
    if not (isinstance(check, type) and issubclass(check, Check)):
        raise UsageError(
            f"SITEMAPPER_CHECKS: {name} is no subclass of sitemapper.audit.check.Check."
        )
    if not _KIND.fullmatch(str(getattr(check, "kind", ""))):
        raise UsageError(f'SITEMAPPER_CHECKS: {name} needs a kind, such as kind = "no_price".')
    if check.severity not in list(Severity):
        wrong = str(check.severity)
        raise UsageError(
            f"SITEMAPPER_CHECKS: {name} has the severity {wrong!r}. {suggestion(wrong, Severity)}"
        )
    if not any(map(check.overrides, ("check_page", "check_link", "check_site"))):
        raise UsageError(
            f"SITEMAPPER_CHECKS: {name} checks nothing. Give it check_page(self, page)."
        )
    return check


def _limit(name: str, value: Any, known: list[str]) -> float:
    if name not in known:
        raise UsageError(f"SITEMAPPER_AUDIT_LIMITS has no {name!r}. {suggestion(str(name), known)}")
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 <= number < math.inf:
        raise UsageError(
            f"SITEMAPPER_AUDIT_LIMITS: {name} must be a number, 0 or more; got {value!r}."
        )
    return number


def _prepared(check: type[Check], numbers: Mapping[str, float]) -> type[Check]:
    """Returns the check with the user's limits, a title, and the criteria that it judges by."""
    limits = {name: float(numbers.get(name, default)) for name, default in check.limits.items()}
    criteria = [f"{name}={value:g}" for name, value in limits.items()]
    if check not in CHECKS.values():
        criteria.append(f"code={_hash_of_source(check)}")
    title = check.title or check.kind.replace("_", " ").capitalize()
    own = {"limits": limits, "title": title, "criteria": ",".join(criteria)}
    return type(check.__name__, (check,), own | {"__module__": check.__module__})


def _hash_of_source(check: type[Check]) -> int:
    """Stored findings are made again when the user has edited the check's module."""
    try:
        return crc32(inspect.getsource(inspect.getmodule(check) or check).encode())
    except (OSError, TypeError):
        return id(check)
