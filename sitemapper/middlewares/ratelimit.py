"""Stopping or pausing a host that answers 429, or 503 with Retry-After."""

import logging
import random

from scrapy import Request
from scrapy.http import Response

from sitemapper.engine.hosts import Host
from sitemapper.engine.tasks import Postponed, headers_of
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.web.headers import HeaderLines, first_line
from sitemapper.web.text import printable
from sitemapper.web.timing import REFUSALS_TO_STOP, backoff, retry_after

logger = logging.getLogger(__name__)


class RateLimitMiddleware(SessionMiddleware):
    """Stops a host that asks us to slow down, or pauses it.

    Settings: SITEMAPPER_ON_429.
    """

    def process_request(self, request: Request) -> None:
        if not self.session.may_send(self.host_for(request)):
            raise Postponed

    def process_response(self, request: Request, response: Response) -> Response:
        status = response.status
        if status == 429 or (status == 503 and b"Retry-After" in response.headers):
            self._hold(self.host_for(request), status, headers_of(response))
        return response

    def _hold(self, host: Host, status: int, headers: HeaderLines) -> None:
        was_held = host.is_held
        host.note_refusal()
        asked = first_line(headers, "retry-after")
        seconds = retry_after(asked, headers.get("date"), self.session.clock.now())
        goes_on = host.may_wait(status, seconds or 0)
        if seconds is None:
            seconds = backoff(host.strain.refusals, random.random()) if goes_on else 0
        host.hold(seconds, status)
        self.session.worker.save_pace(host)

        said = f"Retry-After: {printable(asked)[:60]}" if asked else "no Retry-After"
        if not goes_on:
            host.stop(f"it answered {status} with {said}")
        elif host.strain.refusals >= REFUSALS_TO_STOP:
            host.stop(f"it answered {status} {REFUSALS_TO_STOP} times in a row, with {said}")
        elif not was_held:
            logger.warning(
                "%s answered %d with %s. Pausing it for %.0f s.", host.name, status, said, seconds
            )
