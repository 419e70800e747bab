"""Listening on the loopback address only."""

import socket
from secrets import token_urlsafe

import uvicorn

from iconet._errors import InputError
from iconet.fitting import Fitted
from iconet.reading import Survey
from iconet.serving._app import application


class Server:
    """Port 0 takes any free one."""

    def __init__(self, fitted: Fitted, survey: Survey | None, port: int = 0) -> None:
        if not 0 <= port < 2**16:
            raise InputError(f"A port is a number from 0 to 65535, but got {port}.")
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another, or leave it out."
            ) from error
        # Or each answer would wait some 40 ms for the browser to acknowledge its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = self._socket.getsockname()[1], token_urlsafe(24)
        self.address = f"http://127.0.0.1:{port}/?token={token}"
        # An access log would hold the token and people's ids.
        quiet = {"access_log": False, "log_level": "critical", "lifespan": "off", "ws": "none", "proxy_headers": False}
        self._server = uvicorn.Server(uvicorn.Config(application(fitted, survey, port, token), **quiet))  # type: ignore[arg-type]

    def run(self) -> None:
        """Until `stop`, or an interrupt."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
