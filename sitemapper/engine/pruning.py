"""Deleting old runs, and what only they need of the archive (SITEMAPPER_KEEP_RUNS)."""

import os
import zlib
from collections import defaultdict
from io import BufferedReader
from itertools import islice
from pathlib import Path
from uuid import uuid4

from sitemapper.config.options import Options
from sitemapper.errors import SitemapperError
from sitemapper.store.sites import RunStore
from sitemapper.watch.trust import Trust

_FULL = 2**29
"""A file of kept bodies takes no more past this size."""
_CHUNK = 2**14
_GZIP = 31


def prune(store: RunStore, folder: Path, options: Options) -> None:
    """Keeps the last runs that saw the site as it is, and all since the oldest of them."""
    keep = options.keep_runs
    runs = store.runs.all() if keep else []
    if len(runs) <= keep:
        return
    good = (run for run in runs[::-1] if Trust(RunStore(store.db, run.id), run).replaces_older_runs)
    with store.db.snapshot():
        kept = list(islice(good, keep))
    if len(kept) < keep or kept[0].id != store.run or kept[-1] == runs[0]:
        return
    from sitemapper.audit.recording import record_findings  # It loads every check.
    from sitemapper.audit.selection import select_checks

    oldest = kept[-1].id
    record_findings(store.db, oldest, select_checks(options.checks, options.audit_limits))

    def delete() -> None:
        store.db.lock_site()
        store.runs.delete_before(oldest)

    store.db.transaction(delete)
    try:
        _compact_archives(store, folder / "archive")
    except (OSError, zlib.error) as error:
        raise SitemapperError(f"Cannot prune the archive in {folder}: {error}.") from None


def _compact_archives(store: RunStore, folder: Path) -> None:
    """Gathers the bodies that kept pages point to in new files, and deletes the pruned runs' own.

    A file goes only after its pages point elsewhere, so a kill loses nothing.
    """
    target = None
    for name in store.files.archives_of_pruned_runs():
        source = folder / name
        copies = store.files.copies_in(name)
        if copies and not source.exists():
            continue  # Another machine's worker wrote it.
        if copies:
            if target is None or target.stat().st_size > _FULL:
                target = folder / f"kept-{uuid4().hex[:8]}.warc.gz"
                store.files.begin_kept_archive(target.name)
            _move_copies(store, copies, source, target)
        source.unlink(missing_ok=True)
        store.files.forget_archive(name)


def _move_copies(
    store: RunStore, copies: list[tuple[int, str]], source: Path, target: Path
) -> None:
    pages_at = defaultdict(list)
    for page, copy in copies:
        pages_at[int(copy.partition(":")[2])].append(page)
    moves = []
    with source.open("rb") as old, target.open("ab") as new:
        if new.tell() == 0:
            new.write(_next_record(old)[0])  # Each file begins with its warcinfo.
        for offset, pages in sorted(pages_at.items()):
            moves += [(f"{target.name}:{new.tell()}", page) for page in pages]
            old.seek(offset)
            record, head = _next_record(old)
            new.write(record)
            if b"WARC-Concurrent-To" in head:  # What a browser made of the page follows it.
                new.write(_next_record(old)[0])
        new.flush()
        os.fsync(new.fileno())
        size = new.tell()

    def point_to_them() -> None:
        store.files.move_copies(moves)
        store.files.set_archive_size(target.name, "", size)

    store.db.transaction(point_to_them)


def _next_record(file: BufferedReader) -> tuple[bytes, bytes]:
    """Returns a record as it is stored, which is one gzip member, and its WARC headers."""
    start = file.tell()
    member = zlib.decompressobj(_GZIP)
    head = b""
    while not member.eof and (chunk := file.read(_CHUNK)):
        text = member.decompress(chunk)
        head = head or text.partition(b"\r\n\r\n")[0]
    length = file.tell() - len(member.unused_data) - start
    file.seek(start)
    return file.read(length), head
