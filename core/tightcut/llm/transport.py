"""Create the SDK's client, so that a request reaches only its server, with only its own secrets."""

import os
from collections.abc import Callable
from contextlib import suppress

import httpx2
import openai

from tightcut.errors import ChatError, InvalidOptionError
from tightcut.support.credentials import get_url_origin
from tightcut.support.proxies import should_bypass_proxy

_PLACEHOLDER_API_KEY = "none"  # The SDK requires a key even if the server does not.
_STANDARD_HEADER_NAMES = frozenset(
    {
        "accept",
        "accept-encoding",
        "authorization",
        "connection",
        "content-length",
        "content-type",
        "host",
        "user-agent",
    }
)
_SDK_HEADER_PREFIX = "x-stainless-"  # The SDK reads some of these back from its own request.


def create_sdk_client(base_url: str, api_key: str, count_post: Callable[[], None]) -> openai.OpenAI:
    """Return a client for the server at `base_url`. `api_key` may be empty.

    `count_post` is called for each POST request, including those that the SDK repeats by itself.

    Raises:
        ChatError: The address of the user's proxy is invalid.
    """
    api_key = api_key or _PLACEHOLDER_API_KEY
    try:
        http_client = openai.DefaultHttpxClient(
            follow_redirects=False,  # Messages go only to the host that the user was told about.
            # A client that is given a transport ignores all proxies.
            transport=httpx2.HTTPTransport() if should_bypass_proxy(base_url) else None,
        )
    except (ValueError, httpx2.InvalidURL):
        # The message omits the address, which may contain a password.
        raise ChatError(
            "The proxy's address in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not valid.",
            hint="Write it like http://HOST:PORT or socks5://HOST:PORT, or use --offline.",
        ) from None

    def count_if_post(request: httpx2.Request) -> None:
        if request.method == "POST":
            count_post()

    http_client.event_hooks["request"].append(count_if_post)
    headers = {}
    if not _is_environment_server(base_url):
        http_client.event_hooks["request"].append(_remove_environment_headers)
        headers["Authorization"] = f"Bearer {api_key}"  # OPENAI_CUSTOM_HEADERS can replace it.
    return openai.OpenAI(
        api_key=api_key, base_url=base_url, default_headers=headers, http_client=http_client
    )


def _is_environment_server(base_url: str) -> bool:
    """Return whether `base_url` is the server that the OPENAI_ variables were set for."""
    with suppress(InvalidOptionError):
        return get_url_origin(base_url) == get_url_origin(os.environ.get("OPENAI_BASE_URL"))
    return False


def _remove_environment_headers(request: httpx2.Request) -> None:
    """Remove from `request` the headers that the SDK adds from variables like OPENAI_ORG_ID."""
    for name in list(request.headers):
        if name not in _STANDARD_HEADER_NAMES and not name.startswith(_SDK_HEADER_PREFIX):
            del request.headers[name]
