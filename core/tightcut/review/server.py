"""The HTTP server of the review page and the start page. It listens on loopback only."""

import secrets
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Blueprint, Flask
from werkzeug.serving import WSGIRequestHandler, make_server

from tightcut.errors import BusyError
from tightcut.review.routes import create_review_blueprints
from tightcut.review.start.routes import create_start_blueprint
from tightcut.review.web import create_app
from tightcut.run.config import load_settings
from tightcut.service.session import ReviewSession
from tightcut.service.workspace import SettingsLoader, Workspace
from tightcut.support.cache import is_cache_enabled, use_cache

_LOOPBACK_ADDRESS = "127.0.0.1"
_PAGE_TOKEN_BYTES = 16
_SHUTDOWN_POLL_INTERVAL_S = 0.05


class _PageDispatcher:
    """A WSGI application that routes each request to a page by the secret token in its path."""

    def __init__(self) -> None:
        self._apps_by_token: dict[str, Flask] = {}
        self._is_cache_enabled = is_cache_enabled()  # A request's thread has an empty context.

    def add_page(self, *blueprints: Blueprint) -> str:
        """Serve `blueprints` under a new token, and return the URL path of the page."""
        token = secrets.token_urlsafe(_PAGE_TOKEN_BYTES)
        self._apps_by_token[token] = create_app(token, *blueprints)
        return f"/{token}/"

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        token, _, _ = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
        # A request with an unknown token goes to the first page, which rejects it.
        first_app = next(iter(self._apps_by_token.values()))
        app = self._apps_by_token.get(token, first_app)
        with use_cache(self._is_cache_enabled):
            return app(environ, start_response)


class _SilentRequestHandler(WSGIRequestHandler):
    """A request handler without an access log."""

    def log(self, *_: object) -> None:
        """Discard the log line, which would contain the secret token."""


@contextmanager
def serve_review_page(session: ReviewSession, port: int = 0) -> Iterator[str]:
    """Serve the review page of `session` on `port`, and yield its URL.

    Port 0 selects any free port. The session is closed when the block ends.
    """
    dispatcher = _PageDispatcher()
    page_path = dispatcher.add_page(*create_review_blueprints(session))
    with closing(session), _run_server(dispatcher, port) as origin:
        yield origin + page_path


@contextmanager
def serve_start_page(
    settings_loader: SettingsLoader = load_settings, port: int = 0
) -> Iterator[str]:
    """Serve the start page on `port`, and yield its URL. Port 0 selects any free port.

    Each plan that the user opens gets a review page on the same server. `settings_loader` supplies
    the settings of every edit and review.
    """
    dispatcher = _PageDispatcher()
    workspace = Workspace(settings_loader)

    @cache
    def publish_session(session: ReviewSession) -> str:
        return dispatcher.add_page(*create_review_blueprints(session, start_page_path))

    start_page_path = dispatcher.add_page(create_start_blueprint(workspace, publish_session))
    with closing(workspace), _run_server(dispatcher, port) as origin:
        yield origin + start_page_path


@contextmanager
def _run_server(dispatcher: _PageDispatcher, port: int) -> Iterator[str]:
    """Serve `dispatcher` on `port` in a background thread, and yield the server's origin."""
    with _open_listening_socket(port) as listener:
        _, bound_port = listener.getsockname()
        server = make_server(
            _LOOPBACK_ADDRESS,
            bound_port,
            dispatcher,
            threaded=True,
            request_handler=_SilentRequestHandler,
            fd=listener.fileno(),
        )
        server_thread = threading.Thread(
            target=server.serve_forever, args=(_SHUTDOWN_POLL_INTERVAL_S,), daemon=True
        )
        server_thread.start()
        try:
            yield f"http://{_LOOPBACK_ADDRESS}:{bound_port}"
        finally:
            server.shutdown()


def _open_listening_socket(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK_ADDRESS, port))
    except OSError as error:
        raise BusyError(
            f"Port {port} is not free.", hint="Choose another, or leave out --port."
        ) from error
