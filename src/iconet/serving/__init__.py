"""`iconet serve`: a local page and its JSON API."""

from iconet.serving._app import application
from iconet.serving._server import Server

__all__ = ["Server", "application"]
