"""Test which servers and proxies receive a request, and with which headers."""

import os
import select
import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

from helpers.chat_server import API_KEY, POLL_INTERVAL_S
from tightcut.errors import ChatError
from tightcut.llm.client import ChatClient, ChatSettings
from tightcut.support import proxies

# This name cannot be resolved. Only the stub proxy, which relays to loopback, receives it.
REMOTE_URL = "http://chat.invalid/v1"
SECRET_VARIABLES = {
    "OPENAI_ORG_ID": "secret-organization",
    "OPENAI_PROJECT_ID": "secret-project",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway-Key: secret-gateway",
}
SOCKS_NO_AUTHENTICATION_REPLY = b"\5\0"
SOCKS_CONNECTED_REPLY = b"\5\0\0\1" + bytes(6)


@pytest.fixture(autouse=True)
def remove_proxy_variables(monkeypatch):
    """Hide the user's proxies."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def send_requests(base_url):
    """Send a model lookup and a chat request to `base_url`, and assert that they succeed."""
    client = ChatClient(ChatSettings(model="small", base_url=base_url))
    client.validate_connection()
    assert client.request_reply("Edit this.", "Good morning.").text == "Good morning."


class SocksHandler(StreamRequestHandler):
    """A SOCKS5 proxy that relays every connection to its server's `target_address`."""

    rbufsize = 0

    def handle(self):
        """Complete the SOCKS handshake, and then copy data both ways until one side closes."""
        for reply in (SOCKS_NO_AUTHENTICATION_REPLY, SOCKS_CONNECTED_REPLY):
            self.request.recv(512)
            self.request.sendall(reply)
        self.server.was_used = True
        with socket.create_connection(self.server.target_address) as upstream:
            peers = {self.request: upstream, upstream: self.request}
            while True:
                readable_sockets, _, _ = select.select(list(peers), [], [])
                data = readable_sockets[0].recv(2**16)
                if not data:
                    return
                peers[readable_sockets[0]].sendall(data)


def test_request_to_remote_host_uses_socks_proxy(start_chat_server, monkeypatch):
    server = start_chat_server()
    with ThreadingTCPServer(("127.0.0.1", 0), SocksHandler) as proxy:
        proxy.daemon_threads = True
        proxy.target_address = server.server_address
        proxy.was_used = False
        threading.Thread(target=proxy.serve_forever, args=(POLL_INTERVAL_S,), daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        send_requests(REMOTE_URL)
        proxy.shutdown()
    assert proxy.was_used


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_request_to_loopback_bypasses_proxy(start_chat_server, monkeypatch, variable, host):
    proxy = start_chat_server()
    server = start_chat_server()
    monkeypatch.setenv(variable, f"http://127.0.0.1:{proxy.server_port}")
    send_requests(f"http://{host}:{server.server_port}/v1")
    assert proxy.request_paths == []


def test_invalid_proxy_is_an_error_only_for_remote_host(start_chat_server, monkeypatch):
    server = start_chat_server()
    monkeypatch.setenv("ALL_PROXY", "socks://ann:password@127.0.0.1:1")
    send_requests(server.url)
    with pytest.raises(ChatError, match="ALL_PROXY") as raised:
        send_requests(REMOTE_URL)
    assert "password" not in str(raised.value)


@pytest.mark.parametrize(
    ("host", "is_bypassed"),
    [
        ("LOCALHOST.", True),
        ("ollama.localhost", True),
        ("127.1", True),
        ("127.8.9.10", True),
        ("0.0.0.0", True),
        ("[::1]", True),
        ("[::ffff:127.0.0.1]", True),
        ("anns-mac.local", True),
        ("exempt.invalid", True),
        ("localhost.invalid", False),
        ("127.0.0.1.invalid", False),
        ("192.0.2.1", False),
    ],
)
def test_should_bypass_proxy_for_this_computer_and_exempt_hosts(monkeypatch, host, is_bypassed):
    monkeypatch.setattr(socket, "gethostname", lambda: "Anns-Mac")
    monkeypatch.setattr(proxies, "proxy_bypass", lambda name: name == "exempt.invalid")
    assert proxies.should_bypass_proxy(f"http://{host}:11434/v1") == is_bypassed


def test_environment_headers_reach_only_environment_server(start_chat_server, monkeypatch):
    other_server = start_chat_server()
    environment_server = start_chat_server()
    for name, value in SECRET_VARIABLES.items():
        monkeypatch.setenv(name, value)

    send_requests(other_server.url)
    send_requests(environment_server.url)

    assert not any("secret" in value for value in other_server.header_values)
    assert sum("secret" in value for value in environment_server.header_values) == 3


def test_environment_authorization_does_not_replace_key_of_other_server(
    start_chat_server, monkeypatch
):
    other_server = start_chat_server()
    start_chat_server()
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer secret-gateway")
    send_requests(other_server.url)
    assert other_server.received_keys == {API_KEY}
