"""Stopping or pausing a host that answers 429, or 503 with Retry-After."""

import logging
import random

from scrapy import Request
from scrapy.http import Response

from sitemapper.frontier.hosts import Host
from sitemapper.frontier.tasks import Postponed, headers_of
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.web.headers import first_line
from sitemapper.web.text import printable
from sitemapper.web.timing import REFUSALS_TO_STOP, backoff, retry_after

logger = logging.getLogger(__name__)


class RateLimitMiddleware(SessionMiddleware):
    """Settings: SITEMAPPER_ON_429."""

    def process_request(self, request: Request) -> None:
        if not self.session.may_send(self.host_for(request)):
            raise Postponed

    def process_response(self, request: Request, response: Response) -> Response:
        status = response.status
        if status == 429 or (status == 503 and b"Retry-After" in response.headers):
            self._hold(self.host_for(request), response)
        return response

    def _hold(self, host: Host, response: Response) -> None:
        hosts, status, headers = self.session.hosts, response.status, headers_of(response)
        now, asked = hosts.now(), first_line(headers, "retry-after")
        was_held = host.held_until > now
        if not was_held:  # The other requests that were out bring the same news.
            host.strain.refused()
        wait = retry_after(asked, headers.get("date"), now)
        goes_on = hosts.may_wait(status, wait or 0)
        if wait is None:
            wait = backoff(host.strain.refusals, random.random()) if goes_on else 0
        if now + wait > host.held_until:
            host.held_until, host.held_by = now + wait, status
            self.session.store.hosts.save_pace(host.name, host.pace, self.session.worker.id)

        said = f"Retry-After: {printable(asked)[:60]}" if asked else "no Retry-After"
        if not goes_on:
            hosts.stop(host, f"it answered {status} with {said}")
        elif host.strain.refusals >= REFUSALS_TO_STOP:
            hosts.stop(host, f"it answered {status} {REFUSALS_TO_STOP} times in a row, with {said}")
        elif not was_held:
            logger.warning(
                "%s answered %d with %s. Pausing it for %.0f s.", host.name, status, said, wait
            )
