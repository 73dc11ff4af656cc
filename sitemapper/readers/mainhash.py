"""The hash that says whether a page's main content has changed."""

import re
from hashlib import sha256

_TEXT_DIGITS = 14
_TARGET_DIGITS = 10

# A parameter with one of these names never says which page or file is meant.
_VOLATILE_NAME = re.compile(
    r"(?i).*(?:nonce|token|csrf|xsrf|session|sessid|signature|timestamp|cache|bust).*|x-(?:amz|goog)-.*"
    r"|_sid|_pos|_ss|_|sid|sig|sesskey|sectok|expires?|ts|cb|rand(?:om)?|rnd|ver|version|build|_ga|_gl"
)
# These name a version or a time when their value is a number or a hash, but `v` also names a video.
_SHORT_NAME = re.compile(r"(?i)v|rev|time|hash|")
_NUMBER_OR_HASH = re.compile(r"(?i)v?[\d._-]+|[\da-f]{6,}")
# Under any name but an id's, these values are a Unix time or a random token.
_TIME_OR_TOKEN = re.compile(r"(?i)1[5-9]\d{8}(?:\d{3}|\d{9}|\.\d+)?|(?=\d*[a-f])[\da-f]{16,}")
_ID_NAME = re.compile(
    r"(?i).*id|p|h|sku|ean|isbn|item|product|variant|commit|file|doc|image|article|post|story|order"
)
# A static file has nothing to choose by a number, where a forum's `?t=7` names a topic.
_FILE_VERSION = re.compile(
    r"(?i)(\.(?:css|m?js|png|jpe?g|gif|webp|avif|svg|ico|woff2?))"
    r"\?(?:(?:t|v|ver|version|rev|hash)=)?[\da-fv._-]+$"
)
# A site may spread its images over numbered hosts, and pick one by chance on each load.
_NUMBERED_HOST = re.compile(r"//(|[is]|img|images?|cdn|static|media|assets?)-?\d\d?\.(?=[a-z])")


def main_hash(text: str, targets: list[str]) -> str:
    """A hash of the main content's text, then one of the targets of its links and images."""
    of_text = sha256(text.encode()).hexdigest()[:_TEXT_DIGITS]
    of_targets = sha256(lasting_form(targets).encode()).hexdigest()[:_TARGET_DIGITS]
    return of_text + of_targets


def has_same_text(one_hash: str, other_hash: str) -> bool:
    return one_hash[:_TEXT_DIGITS] == other_hash[:_TEXT_DIGITS]


def lasting_form(targets: list[str]) -> str:
    """The URLs as one text, without what may differ on every load."""
    joined = "\0".join(targets)
    if "?" in joined:
        joined = "\0".join(map(_lasting_part, targets))
    # http and https are one page.
    joined = joined.replace("https://", "http://")
    return _NUMBERED_HOST.sub(r"//\1.", joined)


def without_file_version(url: str) -> str:
    """/site.css for /site.css?v=7, which each build may number anew."""
    return _FILE_VERSION.sub(r"\1", url)


def _lasting_part(url: str) -> str:
    """The URL without the tokens and versions in its query, which may differ on every load."""
    if "?" not in url:
        return url
    path, _, query = without_file_version(url).partition("?")
    kept = [parameter for parameter in query.split("&") if not _is_volatile(parameter)]
    return f"{path}?{'&'.join(kept)}".removesuffix("?")


def _is_volatile(parameter: str) -> bool:
    name, _, value = parameter.rpartition("=")
    if _VOLATILE_NAME.fullmatch(name.partition("=")[0]):
        return True
    if _SHORT_NAME.fullmatch(name):
        return bool(_NUMBER_OR_HASH.fullmatch(value))
    return bool(_TIME_OR_TOKEN.fullmatch(value)) and not _ID_NAME.fullmatch(name)
