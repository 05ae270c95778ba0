"""The Flask application of a page: access control, JSON bodies and error responses."""

import secrets
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from flask import Blueprint, Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from tightcut.errors import TightcutError
from tightcut.export.html.page import encode_page_json
from tightcut.service.exports import ConfirmationRequiredError
from tightcut.service.jobs import ErrorInfo

_ALLOWED_HOST_NAMES = ("127.0.0.1", "localhost")
_MAX_REQUEST_BYTES = 2**20
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class _ConfirmationErrorInfo(ErrorInfo, frozen=True, kw_only=True):
    """An error that asks for confirmation to overwrite `existing_path`."""

    existing_path: Path


def create_app(token: str, *blueprints: Blueprint) -> Flask:
    """Return an application that serves `blueprints` under the secret URL prefix `token`."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    app.before_request(lambda: _validate_request(token))
    app.after_request(_add_security_headers)
    app.register_error_handler(Exception, _create_error_response)
    for blueprint in blueprints:
        app.register_blueprint(blueprint, url_prefix=f"/{token}")
    return app


def parse_request_body[T](body_type: type[T]) -> T:
    """Decode the JSON body of the current request as `body_type`."""
    return msgspec.json.decode(request.get_data(), type=body_type)


def create_json_response(body: object, status_code: int = HTTPStatus.OK) -> Response:
    """Return a response with `status_code`, and with `body` encoded as JSON."""
    return Response(encode_page_json(body), status_code, mimetype="application/json")


def _validate_request(token: str) -> None:
    """Reject the current request unless it has `token` and comes from the page's own origin."""
    # With DNS rebinding, another site can point its name at this machine, but the Host header
    # still has that name.
    is_local_host = urlsplit(request.host_url).hostname in _ALLOWED_HOST_NAMES
    is_same_origin = request.origin in (None, request.host_url.rstrip("/"))
    request_token = request.path.split("/")[1]
    is_token_valid = secrets.compare_digest(request_token.encode(), token.encode())
    if not (is_local_host and is_same_origin and is_token_valid):
        abort(HTTPStatus.FORBIDDEN, "Open the address that tightcut review printed.")


def _add_security_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    return response


def _create_error_response(error: Exception) -> Response:
    """Return a JSON response with the `code`, `message` and `hint` of `error`."""
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.code or HTTPStatus.INTERNAL_SERVER_ERROR)
        body = ErrorInfo(status.name.lower(), error.description or status.phrase)
    elif isinstance(error, msgspec.DecodeError):
        status = HTTPStatus.BAD_REQUEST
        body = ErrorInfo(status.name.lower(), f"Bad request: {error}.")
    elif isinstance(error, ConfirmationRequiredError):
        status = HTTPStatus.CONFLICT
        body = _ConfirmationErrorInfo(error.code, error.message, existing_path=error.path)
    elif isinstance(error, TightcutError):
        status = HTTPStatus.CONFLICT
        body = ErrorInfo.from_exception(error)
    else:
        status = HTTPStatus.INTERNAL_SERVER_ERROR
        body = ErrorInfo.from_exception(error)
    return create_json_response(body, status)
