"""Stores for tests: where one lies, and those of released formats under tests/stores."""

import shutil
import sqlite3
from contextlib import closing

from sitemapper.store.location import Location
from support.cli import ROOT

FROZEN = ROOT / "tests/stores"
SITE = "shop"

_POSTGRES = {
    "serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    "bytes": "BYTEA",
    "by_run": "USING brin (run)",
    "clustered": "",
    "key": "BIGINT PRIMARY KEY",
    "each_link": "json_array_elements_text(CAST(list.links AS json)) WITH ORDINALITY j",
    "position": "j.ordinality - 1",
}


def location_of(project):
    return Location(project.folder / "crawls", project.settings.get("SITEMAPPER_STORE", ""))


def thaw(project, number, name="store.sqlite"):
    """Gives the project a frozen store. PostgreSQL gets its format's schema.sql and its rows."""
    frozen = FROZEN / str(number)
    location = location_of(project)
    shutil.copytree(frozen / "archive", location.folder(SITE) / "archive")
    if location.database:
        _copy_to_postgres(frozen / name, frozen / "schema.sql", location.database)
    else:
        shutil.copyfile(frozen / name, location.sqlite_file(SITE))


def _copy_to_postgres(file, schema, url):
    import psycopg

    source = sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)
    with closing(source), psycopg.connect(url) as copy:
        copy.execute(f"CREATE SCHEMA sitemapper_{SITE}; SET search_path = sitemapper_{SITE}")
        copy.execute(schema.read_text("utf-8").format_map(_POSTGRES))
        for (table,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            with copy.cursor().copy(f"COPY {table} FROM STDIN") as rows:
                for row in source.execute(f"SELECT * FROM {table}"):
                    rows.write_row(row)
        for table in ("urls", "pages", "documents"):
            copy.execute(f"SELECT setval('{table}_id_seq', MAX(id)) FROM {table}")
