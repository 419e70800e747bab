"""What stands between health data and any other program or web page on this machine."""

from secrets import compare_digest

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp

from iconet._errors import InputError
from iconet._limits import REQUEST_BYTES
from iconet.presentation import tell

_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff"}


class Guard(BaseHTTPMiddleware):
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        super().__init__(app)
        # A page from elsewhere can reach this port under its own name, which then shows in Host or Origin.
        self.hosts, self.token = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}, token.encode()

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        try:
            response = self._refusal(request) or await call_next(request)
        except InputError as error:
            response = _error(400, str(error))
        except Exception as error:  # Its message or traceback could hold an answer.
            tell(f"A request failed with {type(error).__name__}.")
            response = _error(500, "The server could not answer this.")
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        host, length = request.headers.get("host"), request.headers.get("content-length", "")
        if host not in self.hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return _error(403, "Only this server's own page may call it.")
        given = request.query_params.get("token") or request.headers.get("authorization", "").removeprefix("Bearer ")
        if not compare_digest(given.encode(), self.token):
            return _error(403, "Open the whole address that `iconet serve` printed, with its token.")
        if request.method == "POST" and (not length.isdecimal() or "transfer-encoding" in request.headers):
            return _error(411, "A request must give its Content-Length.")
        if length.isdecimal() and int(length) > REQUEST_BYTES.most:
            return _error(413, f"A request may have {REQUEST_BYTES.most:,} bytes at most. {REQUEST_BYTES.advice}")
        return None


def _error(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
