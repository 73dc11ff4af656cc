"""Failing an answer that is a bot challenge."""

from scrapy import Request
from scrapy.http import Response

from sitemapper.download.handler import ERROR_BODY
from sitemapper.engine.tasks import TASK, headers_of
from sitemapper.heuristics.challenges import challenge_in
from sitemapper.web.failures import Cause, Code, FetchError


class ChallengeMiddleware:
    """Makes a challenge a failure that is nobody's fault: the URL is `blocked` and not observed.

    The challenge is not asked for again, rendered or solved. One that comes with a 429 stops its
    host, as every 429 does.
    """

    def process_response(self, request: Request, response: Response) -> Response:
        status = response.status
        if TASK not in request.meta or status in (304, 429):
            return response
        body = response.body or request.meta.get(ERROR_BODY, b"")
        guess = challenge_in(request.url, status, headers_of(response), body)
        if guess is None:
            return response
        detail = f"a bot challenge with status {status}, by its {guess.rule} ({guess.evidence})"
        raise FetchError(Code.HTTP, detail, cause=Cause.CHALLENGE, final=True, status=status)
