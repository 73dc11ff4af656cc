"""A throw-away PostgreSQL on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest

from support.cli import free_port
from support.server import wait_until

PASSWORD = "pg-s3cret"


class Postgres:
    def __init__(self):
        self._psycopg = pytest.importorskip("psycopg")
        found = shutil.which("initdb") or max(
            Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
        )
        if not found:
            pytest.skip("PostgreSQL is not installed (Debian: postgresql)")
        self._bin = Path(found).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="sitemapper-pg-"))
        self._user = "postgres" if os.name == "posix" and os.geteuid() == 0 else None
        self._databases = count()
        self.port = free_port()
        (self._folder / "password").write_text(PASSWORD)
        if self._user:  # PostgreSQL refuses to run as root.
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        self._call("initdb", "-U", "mapper", "-A", "md5", "--pwfile=password", "-E", "UTF8", "-N")
        self.start()

    def _call(self, program, *words):
        command = [self._bin / program, "-D", "data", *words]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._call("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self):
        self._call("pg_ctl", "stop", "-w", "-m", "fast")

    def new_database(self, options=""):
        server, name = (
            f"postgresql://mapper:{PASSWORD}@127.0.0.1:{self.port}",
            f"db{next(self._databases)}",
        )
        with self._psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"

    @contextmanager
    def pooled(self, url, mode):
        """Yields the database's URL through PgBouncer."""
        program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
        if not program:
            pytest.skip("PgBouncer is not installed (Debian: pgbouncer)")
        port = free_port()
        (self._folder / "users").write_text(f'"mapper" "{PASSWORD}"')
        (self._folder / "pool.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_file = users\npool_mode = {mode}\n"
        )

        def is_up():
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        command = [program, "-q", "pool.ini"]
        with subprocess.Popen(command, cwd=self._folder, user=self._user) as pooler:
            try:
                wait_until(is_up)
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                pooler.kill()

    def rows_read(self, url):
        """By all the queries of the connections that have ended."""
        sql = """SELECT (SELECT SUM(idx_tup_read) FROM pg_stat_user_indexes)
                      + (SELECT SUM(seq_tup_read) FROM pg_stat_user_tables)"""
        with self._psycopg.connect(url) as connection:
            return connection.execute(sql).fetchone()[0]

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)
