"""Fields that a host's pages no longer match, as after a change of a shop's layout."""

import json
from collections.abc import Iterable

from sitemapper.store.figures import Figures
from sitemapper.store.rows import Run
from sitemapper.store.sites import RunStore
from sitemapper.store.verdicts import VerdictRow
from sitemapper.web.urls import host_of


def lost_field_warnings(store: RunStore, run: Run, verdicts: Iterable[VerdictRow]) -> list[str]:
    """A host that could not be read has lost nothing, so pages that are carried do not count."""
    names = set(run.settings["SITEMAPPER_FIELDS"])
    if not names:
        return []
    matches = Figures(store.db, store.run).field_matches()
    unmatched = {host: names - set(matched) for host, matched in matches.items()}
    lost = []
    for verdict in verdicts:
        host = host_of(verdict.url)
        if verdict.carried or verdict.read_in is None or not unmatched.get(host):
            continue
        for old in store.contents.of(verdict.read_in, [verdict.key]).values():
            values = json.loads(old.fields)
            for name in [name for name in unmatched[host] if values.get(name)]:
                unmatched[host].remove(name)
                lost.append((host, name, old.url))
    return [
        f"The field {name} no longer matches anywhere on {host}, as it did on {url}. "
        "The site may have changed its layout."
        for host, name, url in sorted(lost)
    ]
