"""Transfers a model's files from the Hugging Face hub, or finds them in the hub's cache."""

import hashlib
import time
from collections.abc import Callable, Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from huggingface_hub import constants
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    parse_ratelimit_headers,
    tqdm,
)

from tightcut.errors import TightcutError
from tightcut.models.registry import ModelSpec
from tightcut.support import progress
from tightcut.support.credentials import get_url_origin
from tightcut.support.proxies import should_bypass_proxy

# The hub's ETag is the SHA-256 of a large file, but a shorter git hash for a small one.
_SHA256_HEX_DIGITS = 64
_RETRY_DELAYS_S = (0.5, 2, 5)
# The HTTP client passes its timeout to a selector, which raises OverflowError above 2**31 ms
# (25 days). Users set HF_HUB_ETAG_TIMEOUT higher than that to disable the timeout.
_MAX_METADATA_TIMEOUT_S = 24 * 60 * 60
_MAX_RATE_LIMIT_DELAY_S = 330  # The hub counts requests in windows of five minutes.
_REJECTED_TOKEN_STATUS_CODES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


def find_in_hub_cache(spec: ModelSpec, file_name: str) -> Path | None:
    """Return `file_name` of `spec` in the user's Hugging Face cache, if it is there and intact."""
    cached_path = huggingface_hub.try_to_load_from_cache(
        spec.repository, file_name, revision=_get_commit(spec)
    )
    if not isinstance(cached_path, str):
        return None
    path = Path(cached_path)
    return path if _has_expected_hash(path, _get_pinned_hash(spec, file_name)) else None


def download_files(spec: ModelSpec, paths: Mapping[str, Path], *, should_retry: bool) -> None:
    """Download each file of `spec` that is named in `paths` to its path, and report progress.

    If `should_retry` is false, a request for metadata is repeated only after a rate limit.
    """
    _configure_hub_client()
    try:
        _download_with_token(spec, paths, should_retry=should_retry, token=None)
    except HfHubHTTPError as error:
        # The hub rejects an expired token even for a public file.
        has_token = "authorization" in error.response.request.headers
        if not has_token or error.response.status_code not in _REJECTED_TOKEN_STATUS_CODES:
            raise
        missing_paths = {name: path for name, path in paths.items() if not path.exists()}
        _download_with_token(spec, missing_paths, should_retry=should_retry, token=False)


def _configure_hub_client() -> None:
    """Disable the telemetry of the hub's client, and any proxy for a mirror on this computer."""
    # Otherwise it fetches a list of coding tools, and reports those that it detects. The variable
    # of this name would be too late if the calling program has imported the client.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    if should_bypass_proxy(constants.ENDPOINT):
        create_client = partial(
            httpx2.Client,
            event_hooks=huggingface_hub.get_session().event_hooks,
            follow_redirects=True,
            timeout=None,
            mounts={get_url_origin(constants.ENDPOINT): None},
        )
        huggingface_hub.set_client_factory(create_client)


def _get_commit(spec: ModelSpec) -> str | None:
    return spec.revision.commit if spec.revision else None


def _get_pinned_hash(spec: ModelSpec, file_name: str) -> str:
    """Return the SHA-256 that `spec` requires of its file `file_name`, or else an empty string."""
    is_weights_file = file_name == spec.file_names[-1]
    return spec.revision.weights_sha256 if spec.revision and is_weights_file else ""


def _has_expected_hash(path: Path, expected_hash: str) -> bool:
    """Return whether the file `path` has `expected_hash`, or that is not a SHA-256."""
    if len(expected_hash) != _SHA256_HEX_DIGITS:
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == expected_hash


def _download_with_token(
    spec: ModelSpec, paths: Mapping[str, Path], *, should_retry: bool, token: bool | None
) -> None:
    """Do the work of `download_files`. `token` is None for the user's token, or False for none."""
    timeout_s = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_METADATA_TIMEOUT_S)
    urls = {
        name: huggingface_hub.hf_hub_url(spec.repository, name, revision=_get_commit(spec))
        for name in paths
    }
    metadata = {}
    for name, url in urls.items():
        request = partial(huggingface_hub.get_hf_file_metadata, url, token, timeout_s)
        metadata[name] = _call_with_retries(request, should_retry_errors=should_retry)

    total_bytes = sum(file.size or 0 for file in metadata.values())
    size_text = _format_size(total_bytes)
    progress.notify_user(
        f"Downloading the model {spec.repository} ({size_text}). This happens once."
    )
    with progress.track_stage(f"Downloading {size_text}", total_bytes) as advance:
        for name, path in paths.items():
            expected_hash = _get_pinned_hash(spec, name) or metadata[name].etag or ""
            resume_download = partial(
                _resume_download, urls[name], build_hf_headers(token=token), metadata[name].size
            )
            _download_file(resume_download, path, expected_hash, advance)


def _download_file(
    resume_download: Callable[[Path, progress.ProgressCallback], None],
    path: Path,
    expected_hash: str,
    advance: progress.ProgressCallback,
) -> None:
    """Create `path` with `resume_download`, and verify it if `expected_hash` is a SHA-256.

    The name of the partial file depends on `expected_hash`, so a download never resumes with
    another version of the file.
    """
    version_tag = hashlib.sha256(expected_hash.encode()).hexdigest()[:8]
    partial_path = path.with_name(f"{path.name}.{version_tag}.part")
    advance(partial_path.stat().st_size if partial_path.exists() else 0)
    _call_with_retries(partial(resume_download, partial_path, advance))

    if not _has_expected_hash(partial_path, expected_hash):
        partial_path.unlink()
        raise ValueError(f"{path.name} does not have the expected checksum")
    partial_path.replace(path)


def _resume_download(
    url: str,
    headers: dict[str, str],
    size_bytes: int | None,
    partial_path: Path,
    advance: progress.ProgressCallback,
) -> None:
    """Append the rest of the file at `url`, which has `size_bytes` in all, to `partial_path`.

    This calls `http_get` directly, because `hf_hub_download` restarts in each new process.
    """

    class ProgressAdapter(tqdm):
        """A progress bar that draws nothing, and forwards its updates to `advance`."""

        def __init__(self, **options: Any) -> None:
            super().__init__(disable=True)  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            advance(n or 0)

    partial_path.parent.mkdir(exist_ok=True)
    with partial_path.open("ab") as file:
        if file.tell() > (size_bytes or 0):
            file.truncate(0)
            file.seek(0)
        http_get(
            url,
            file,
            resume_size=file.tell(),
            headers=headers,
            expected_size=size_bytes,
            tqdm_class=ProgressAdapter,
        )


def _call_with_retries[T](request: Callable[[], T], *, should_retry_errors: bool = True) -> T:
    """Return the result of `request`, which is repeated after a rate limit.

    If `should_retry_errors`, it is also repeated after a network error or a server error. The
    hub's client does that only for a transfer that is interrupted.
    """
    for default_delay_s in _RETRY_DELAYS_S:
        delay_s = default_delay_s
        try:
            return request()
        except (TightcutError, OfflineModeIsEnabled):
            raise
        except Exception as error:
            response = error.response if isinstance(error, HfHubHTTPError) else None
            if response is not None and response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
                delay_s = max(delay_s, _get_requested_delay_s(response))
                if delay_s > _MAX_RATE_LIMIT_DELAY_S:
                    raise
                progress.notify_user(
                    f"{response.url.host} is limiting the rate of requests. Waiting {delay_s:g} s."
                )
            elif not should_retry_errors or (response is not None and response.is_client_error):
                raise
        time.sleep(delay_s)
    return request()


def _get_requested_delay_s(response: httpx2.Response) -> int:
    """Return the seconds for which the rate limit in `response` lasts, or 0 if it does not say."""
    rate_limit = parse_ratelimit_headers(response.headers)
    if rate_limit and rate_limit.remaining == 0:
        return rate_limit.reset_in_seconds
    retry_after = response.headers.get("retry-after", "")
    return int(retry_after) if retry_after.isdecimal() else 0


def _format_size(size_bytes: int) -> str:
    if size_bytes >= 1e9:
        return f"{size_bytes / 1e9:.1f} GB"
    return f"{max(1, size_bytes / 1e6):.0f} MB"
