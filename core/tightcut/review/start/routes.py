"""The routes of the start page. They list the names of files, but never serve their content."""

from collections.abc import Callable
from pathlib import Path

from flask import Blueprint, Response
from msgspec import Struct

from tightcut.errors import TightcutError
from tightcut.export.html.page import PageData, render_error_page, render_start_page
from tightcut.review.start.file_browser import list_directory
from tightcut.review.web import create_json_response, parse_request_body
from tightcut.schema.settings import TighteningSettings
from tightcut.service.preferences import ChatStatus, get_chat_status, save_api_key
from tightcut.service.session import ReviewSession
from tightcut.service.workspace import EditForm, RecentPlan, Workspace, list_recent_plans

_MAX_RECENT_PLAN_COUNT = 8


class _StartPageData(PageData, frozen=True, kw_only=True):
    """The form's defaults, the recent plans, and the directory at which the file browser opens."""

    style: str
    should_find_chapters: bool
    is_offline: bool
    chat: ChatStatus
    recent_plans: list[RecentPlan]
    initial_directory: Path


class _PathRequest(Struct, frozen=True):
    """The path of a directory or a plan."""

    path: str


class _ApiKeyRequest(Struct, frozen=True):
    """An API key to store."""

    api_key: str


def create_start_blueprint(
    workspace: Workspace, publish_session: Callable[[ReviewSession], str]
) -> Blueprint:
    """Return the routes of the start page for `workspace`.

    `publish_session` serves the review page of a session, and returns the page's URL path.
    """
    blueprint = Blueprint("start", __name__)

    @blueprint.get("/")
    def get_page() -> str:
        try:
            page_data = _build_page_data(workspace.settings_loader().tightening)
        except TightcutError as error:
            return render_error_page("The settings cannot be read", str(error))
        return render_start_page(page_data)

    @blueprint.post("/directory")
    def get_directory_listing() -> Response:
        return create_json_response(list_directory(parse_request_body(_PathRequest).path))

    @blueprint.post("/api-key")
    def store_api_key() -> Response:
        api_key = parse_request_body(_ApiKeyRequest).api_key
        return create_json_response(save_api_key(api_key, workspace.settings_loader().tightening))

    @blueprint.get("/job")
    def get_edit_status() -> Response:
        return create_json_response(workspace.get_edit_status())

    @blueprint.post("/job")
    def start_edit() -> Response:
        workspace.start_edit(parse_request_body(EditForm))
        return get_edit_status()

    @blueprint.post("/job/cancel")
    def cancel_edit() -> Response:
        workspace.cancel_edit()
        return get_edit_status()

    @blueprint.post("/open")
    def open_plan() -> Response:
        session = workspace.open_session(Path(parse_request_body(_PathRequest).path))
        return create_json_response(publish_session(session))

    return blueprint


def _build_page_data(settings: TighteningSettings) -> _StartPageData:
    recent_plans = list_recent_plans(_MAX_RECENT_PLAN_COUNT)
    return _StartPageData(
        title="Start",
        style=settings.style,
        should_find_chapters=settings.chapters,
        is_offline=settings.offline,
        chat=get_chat_status(settings),
        recent_plans=recent_plans,
        initial_directory=recent_plans[0].directory if recent_plans else Path.cwd(),
    )
