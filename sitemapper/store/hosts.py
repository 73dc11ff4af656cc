"""Hosts: their pace, their robots.txt, and the workers that lease them."""

from collections.abc import Iterable
from typing import NamedTuple

from sitemapper.store.database import RunTables, Tables


class Pace(NamedTuple):
    """What politeness must remember of a host."""

    answered_at: float = 0
    held_until: float = 0
    held_by: int = 0
    crawl_delay: float = 0


class Lease(NamedTuple):
    """A host, and the one worker that may send it requests."""

    host: str
    owner: str
    wanted_by: str | None


class Hosts(RunTables):
    """What a run knows of its hosts, and the pace that outlasts it."""

    def pace(self, host: str) -> Pace:
        sql = "SELECT answered_at, held_until, held_by, crawl_delay FROM hosts WHERE name = ?"
        return Pace(*self._db.one(sql, host) or ())

    def save_pace(self, host: str, pace: Pace, worker: str | None) -> bool:
        """False if the host's lease is not this worker's. A crawl on its own has no name."""
        return bool(
            self._db.execute(
                """INSERT INTO hosts (name, answered_at, held_until, held_by, crawl_delay)
                   VALUES (?, ?, ?, ?, ?)
                   ON CONFLICT (name) DO UPDATE
                   SET answered_at = excluded.answered_at, held_until = excluded.held_until,
                       held_by = excluded.held_by, crawl_delay = excluded.crawl_delay
                   WHERE COALESCE(hosts.owner, '') = ?""",
                *(host, *pace, worker or ""),
            )
        )

    def stop(self, host: str, why: str) -> None:
        self._db.execute(
            """INSERT INTO run_hosts (run, name, stopped) VALUES (?, ?, ?)
               ON CONFLICT (run, name) DO UPDATE SET stopped = excluded.stopped""",
            *(self._run, host, why),
        )

    def stopped(self) -> dict[str, str]:
        sql = "SELECT name, stopped FROM run_hosts WHERE run = ? AND stopped IS NOT NULL"
        return dict(self._db.all(sql, self._run))

    def adopt(self, host: str) -> None:
        self._db.execute(
            """INSERT INTO run_hosts (run, name, adopted) VALUES (?, ?, 1)
               ON CONFLICT (run, name) DO UPDATE SET adopted = 1""",
            *(self._run, host),
        )

    def adopted(self) -> list[str]:
        sql = "SELECT name FROM run_hosts WHERE run = ? AND adopted = 1"
        return self._db.column(sql, self._run)

    def robots(self, origin: str) -> tuple[float, bytes] | None:
        sql = "SELECT fetched_at, body FROM robots WHERE run = ? AND origin = ?"
        row = self._db.one(sql, self._run, origin)
        return (row[0], bytes(row[1])) if row else None

    def save_robots(self, origin: str, fetched_at: float, body: bytes) -> None:
        self._db.execute(
            """INSERT INTO robots (run, origin, fetched_at, body) VALUES (?, ?, ?, ?)
               ON CONFLICT (run, origin) DO UPDATE
               SET fetched_at = excluded.fetched_at, body = excluded.body""",
            *(self._run, origin, fetched_at, body),
        )

    def health_url(self, host: str) -> str | None:
        """Returns a URL on the host that has answered in this run, robots.txt if it can."""
        origin = self._db.value(
            "SELECT MAX(origin) FROM robots WHERE run = ? AND origin IN (?, ?)",
            *(self._run, f"http://{host}", f"https://{host}"),
        )
        if origin:
            return f"{origin}/robots.txt"
        sql = "SELECT url FROM attempts WHERE run = ? AND host = ? AND status < 400 LIMIT 1"
        url: str | None = self._db.value(sql, self._run, host)
        return url

    def page_of_each(self) -> list[str]:
        """Returns, for each host that has given this run a page, where one of them ended."""
        sql = "SELECT MAX(final_url) FROM pages WHERE run = ? AND status = 200 GROUP BY host"
        return self._db.column(sql, self._run)

    def last_progress(self) -> dict[str, float]:
        """When each host that the run asked for a page last gave one."""
        sql = """SELECT host, MAX(fetched_at) FROM pages
                 WHERE run = ? AND state <> 'failed' GROUP BY host"""
        return dict(self._all(sql))

    def forget_robots(self) -> None:
        self._db.execute("DELETE FROM robots WHERE run = ?", self._run)


class Workers(Tables):
    """The workers of a site. A lease lasts as long as its worker's heartbeat."""

    def beat(self, worker: str, writer: str, alive_until: float) -> None:
        self._db.execute(
            """INSERT INTO workers (id, writer, alive_until) VALUES (?, ?, ?)
               ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until""",
            *(worker, writer, alive_until),
        )

    def alive(self) -> dict[str, str]:
        """The writer of each worker."""
        sql = "SELECT id, writer FROM workers WHERE alive_until > ?"
        return dict(self._db.all(sql, self._db.now()))

    def bury_dead(self) -> None:
        """Frees their hosts. A dead worker may have had an answer at any time until now."""
        now = self._db.now()
        self._db.execute(
            """DELETE FROM workers
               WHERE id IN (SELECT id FROM workers WHERE alive_until <= ? {lock_if_free})""",
            now,
        )
        self._db.execute(
            """UPDATE hosts SET owner = NULL, wanted_by = NULL, answered_at = ?
               WHERE name IN (SELECT name FROM hosts
                              WHERE owner IS NOT NULL AND owner NOT IN (SELECT id FROM workers)
                              {lock_if_free})""",
            now,
        )

    def leave(self, worker: str) -> None:
        self._db.execute("UPDATE hosts SET owner = NULL, wanted_by = NULL WHERE owner = ?", worker)
        self._db.execute("DELETE FROM workers WHERE id = ?", worker)

    def declare_dead(self, writer: str) -> None:
        self._db.execute("UPDATE workers SET alive_until = 0 WHERE writer = ?", writer)

    def leases(self) -> list[Lease]:
        sql = "SELECT name, owner, wanted_by FROM hosts WHERE owner IS NOT NULL"
        return [Lease(*row) for row in self._db.all(sql)]

    def claim(self, worker: str, hosts: Iterable[str], most: int) -> list[str]:
        claimed: list[str] = []
        for host in sorted(hosts):
            if len(claimed) >= most:
                break
            self._db.execute("INSERT INTO hosts (name) VALUES (?) ON CONFLICT DO NOTHING", host)
            claimed += self._db.column(
                """UPDATE hosts SET owner = ?
                   WHERE name = (SELECT name FROM hosts
                                 WHERE name = ? AND owner IS NULL {lock_if_free})
                   RETURNING name""",
                *(worker, host),
            )
        return claimed

    def ask_for(self, worker: str, host: str) -> None:
        sql = "UPDATE hosts SET wanted_by = ? WHERE name = ? AND owner <> ? AND wanted_by IS NULL"
        self._db.execute(sql, worker, host, worker)

    def is_asked(self, worker: str) -> bool:
        sql = "SELECT 1 FROM hosts WHERE wanted_by IS NOT NULL AND owner = ? LIMIT 1"
        return bool(self._db.one(sql, worker))

    def hand_over(self, worker: str, host: str) -> None:
        """To the worker that asked for it, if one did."""
        sql = "UPDATE hosts SET owner = wanted_by, wanted_by = NULL WHERE name = ? AND owner = ?"
        self._db.execute(sql, host, worker)
