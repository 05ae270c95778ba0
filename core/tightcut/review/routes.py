"""The routes of the review page. None accepts a path, so only the plan's own media is served."""

from io import BufferedReader
from typing import Annotated

from flask import Blueprint, Response, request, send_file
from msgspec import Meta, Struct
from werkzeug.wsgi import FileWrapper

from tightcut.errors import TightcutError
from tightcut.export.html.page import PlanPageData, render_error_page, render_review_page
from tightcut.export.html.view import BROWSER_MEDIA_TYPES
from tightcut.review.web import create_json_response, parse_request_body
from tightcut.service.changes import Change
from tightcut.service.document import HistoryState
from tightcut.service.exports import ExportOptions, ExportRequest
from tightcut.service.jobs import JobStatus
from tightcut.service.preferences import save_glossary_term
from tightcut.service.session import ReviewSession, SessionSnapshot

_SOURCE_ROUTE = "media"
_AUDIO_CHUNK_BYTES = 2**16


class _ReviewPageData(PlanPageData, frozen=True, kw_only=True):
    """The data of the review page. `start_page_url` is None if there is no start page."""

    edition_token: str
    history: HistoryState
    export_options: ExportOptions
    start_page_url: str | None


class _ChangeRequest(Struct, frozen=True):
    """A `change`, with the `edition_token` of the plan that the page shows."""

    edition_token: str
    change: Change


class _TextRequest(Struct, frozen=True):
    """A search phrase or a glossary term."""

    text: Annotated[str, Meta(max_length=1000)]


class _ProxyResponse(Struct, frozen=True):
    """The status of the proxy, under the key `job` as for an export."""

    job: JobStatus[None]


def create_review_blueprints(
    session: ReviewSession, start_page_url: str | None = None
) -> list[Blueprint]:
    """Return the routes of the review page for `session`, which links to any `start_page_url`."""
    return [
        _create_editing_blueprint(session, start_page_url),
        _create_export_blueprint(session),
        _create_playback_blueprint(session),
    ]


def _create_editing_blueprint(session: ReviewSession, start_page_url: str | None) -> Blueprint:
    blueprint = Blueprint("editing", __name__)

    @blueprint.get("/")
    def get_page() -> str:
        try:
            snapshot = session.get_snapshot()
        except TightcutError as error:
            return render_error_page("The plan cannot be opened", str(error))
        return render_review_page(_build_page_data(snapshot, start_page_url))

    @blueprint.get("/revision")
    def get_revision() -> Response:
        return create_json_response(session.get_revision())

    @blueprint.get("/edit")
    def get_edit_state() -> Response:
        return create_json_response(session.get_edit_state())

    @blueprint.post("/edit")
    def submit_change() -> Response:
        body = parse_request_body(_ChangeRequest)
        return create_json_response(session.submit_change(body.change, body.edition_token))

    @blueprint.post("/search")
    def search_captions() -> Response:
        phrase = parse_request_body(_TextRequest).text
        return create_json_response(session.search_captions(phrase))

    @blueprint.post("/glossary")
    def add_glossary_term() -> Response:
        glossary_path = save_glossary_term(parse_request_body(_TextRequest).text)
        return create_json_response(glossary_path.name)

    @blueprint.get("/takes")
    def list_take_groups() -> Response:
        return create_json_response(session.list_take_groups())

    return blueprint


def _create_export_blueprint(session: ReviewSession) -> Blueprint:
    blueprint = Blueprint("export", __name__)

    @blueprint.get("/export")
    def get_export_status() -> Response:
        return create_json_response(session.get_export_status())

    @blueprint.post("/export")
    def start_export() -> Response:
        session.start_export(parse_request_body(ExportRequest))
        return get_export_status()

    @blueprint.post("/export/cancel")
    def cancel_export() -> Response:
        session.cancel_export()
        return get_export_status()

    return blueprint


def _create_playback_blueprint(session: ReviewSession) -> Blueprint:
    blueprint = Blueprint("playback", __name__)

    @blueprint.get(f"/{_SOURCE_ROUTE}")
    def get_source_file() -> Response:
        source_path = session.playback.get_source_path()
        media_type = BROWSER_MEDIA_TYPES.get(source_path.suffix.lower(), "video/mp4")
        return send_file(source_path, media_type, download_name=_SOURCE_ROUTE)

    @blueprint.get("/peaks")
    def get_waveform_peaks() -> Response:
        return Response(session.playback.get_waveform_peaks(), mimetype="application/octet-stream")

    @blueprint.get("/audio.wav")
    def get_audio_file() -> Response:
        stream = session.playback.open_wav_stream()
        chunks = FileWrapper(BufferedReader(stream), _AUDIO_CHUNK_BYTES)
        response = Response(chunks, mimetype="audio/wav", direct_passthrough=True)
        response.content_length = stream.size_bytes
        response.make_conditional(request, accept_ranges=True, complete_length=stream.size_bytes)
        return response

    @blueprint.post("/proxy")
    def start_proxy() -> Response:
        status = session.playback.ensure_proxy(should_retry=True)
        return create_json_response(_ProxyResponse(status))

    @blueprint.get("/proxy")
    def get_proxy_status() -> Response:
        status = session.playback.ensure_proxy(should_retry=False)
        return create_json_response(_ProxyResponse(status))

    @blueprint.get("/proxy.mp4")
    def get_proxy_file() -> Response:
        return send_file(session.playback.get_proxy_path(), "video/mp4")

    return blueprint


def _build_page_data(snapshot: SessionSnapshot, start_page_url: str | None) -> _ReviewPageData:
    return _ReviewPageData(
        title=snapshot.title,
        is_editable=True,
        plan=snapshot.plan,
        edit=snapshot.edit,
        media=snapshot.media,
        source_url=_SOURCE_ROUTE if snapshot.media.is_source_playable else None,
        edition_token=snapshot.edition_token,
        history=snapshot.history,
        export_options=snapshot.export_options,
        start_page_url=start_page_url,
    )
