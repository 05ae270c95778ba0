"""Tests of visual activity detection, mostly on synthetic screen recordings.

Unless a test says otherwise, the silence lasts from 4 to 8 s and any event is at 6 s.
"""

import numpy as np
import pytest
from msgspec.structs import replace

from helpers.common import invoke_ffmpeg, require_shared_path
from helpers.synthetic_screencast import (
    BACKGROUND_LUMA,
    CHARACTER_ADVANCE_PX,
    DURATION_S,
    FRAME_RATE_FPS,
    HEIGHT_PX,
    TEXT_LUMA,
    WIDTH_PX,
    draw_caret,
    draw_presenter,
    draw_text,
    draw_text_page,
    write_screencast,
)
from tightcut.schema.footage import Clip, Footage, Track
from tightcut.support.cache import use_cache
from tightcut.video import activity
from tightcut.video.activity import detect_visual_activity

EVENT_TIME_S = 6
ONE_FPS_TIMES_S = range(DURATION_S)
PROMPT_X = 10
PROMPT_Y = 200
BLOCK_CARET_WIDTH_PX = 6
CELL_WIDTH_PX = 4
MAX_GRAIN_OFFSET_PX = 200

PAGE = draw_text_page()
GRAIN = np.random.default_rng(0).normal(0, 5, (HEIGHT_PX + MAX_GRAIN_OFFSET_PX, WIDTH_PX))
PANORAMA = np.random.default_rng(1).integers(0, 256, (18, 80), np.uint8).repeat(20, 0).repeat(20, 1)


@pytest.fixture
def video_path(tmp_path):
    """The path for the video that a test writes."""
    return tmp_path / "screencast.mp4"


def detect_file_activity(path, start_s=4, end_s=8):
    """Return the activity in the video `path` from `start_s` to `end_s`, without the cache."""
    with use_cache(False):
        return detect_visual_activity(Footage.from_path(path), start_s, end_s)


def draw_prompt(text):
    """Return the page with `text` on the prompt line."""
    return draw_text(PAGE.copy(), text, PROMPT_X, PROMPT_Y)


def draw_command(time_s, character_count):
    """Return the page with `character_count` characters of a command, and the caret at `time_s`."""
    text = "git status"[: max(0, int(character_count))]
    caret_x = PROMPT_X + CHARACTER_ADVANCE_PX * len(text)
    return draw_caret(draw_prompt(text), time_s, caret_x, PROMPT_Y, BLOCK_CARET_WIDTH_PX)


def draw_typed_command(time_s):
    """Return the page on which a command is typed from 5 s on, at six characters a second."""
    return draw_command(time_s, 6 * (time_s - 5))


def draw_character_edit(time_s, page=PAGE):
    """Return a copy of `page` with one character, which changes at EVENT_TIME_S."""
    return draw_text(page.copy(), "8" if time_s >= EVENT_TIME_S else "3", PROMPT_X, PROMPT_Y)


def draw_typing_on_last_line(time_s):
    """Return the page with continuous, uneven typing where a progress bar could be."""
    character_count = int(4 * time_s + 2.5 * np.sin(1.5 * time_s))
    return draw_text(PAGE.copy(), "x" * character_count, PROMPT_X, HEIGHT_PX - 12)


def draw_edit_between_scrolls(time_s):
    """Return the edited page, which scrolls before 3.5 s and after 8.5 s."""
    scrolled_s = time_s - np.clip(time_s, 3.5, 8.5)
    return np.roll(draw_character_edit(time_s), int(20 * scrolled_s), axis=0)


def draw_whiteboard(time_s):
    """Return a board whose new writing is hidden until the presenter steps aside."""
    board = np.full_like(PAGE, 220)
    if time_s >= EVENT_TIME_S:
        board[170:173, 290:350] = 60
    distance_ratio = np.clip(abs(time_s - EVENT_TIME_S) - 0.5, 0, 1)
    return draw_presenter(board, time_s, x=320 + 190 * distance_ratio, y=200, radius=90)


def draw_progress_bar(image, length_cells):
    """Draw a bar of `length_cells` along the bottom of `image`, and return `image`."""
    image[-6:, : int(CELL_WIDTH_PX * length_cells)] = 230
    return image


def add_grain_and_flicker(image, time_s):
    """Return `image` with the sensor noise and the brightness of a cheap camera at `time_s`."""
    flicker = 8 * np.sin(time_s) + 3 * np.sin(40 * time_s)
    grain_offset = int(time_s * FRAME_RATE_FPS) * 37 % MAX_GRAIN_OFFSET_PX
    grain = GRAIN[grain_offset : grain_offset + HEIGHT_PX]
    return np.clip(image + flicker + grain, 0, 255).astype(np.uint8)


# Each scene is a function from the time `t` in seconds to an image.
ACTIVE_SCREEN_SCENES = {
    "typed_command": draw_typed_command,
    "one_character": draw_character_edit,
    "one_character_under_block_caret": lambda t: draw_caret(
        draw_character_edit(t), t, PROMPT_X, PROMPT_Y, BLOCK_CARET_WIDTH_PX
    ),
    "typed_and_deleted": lambda t: draw_command(t, 4 - 4 * abs(t - EVENT_TIME_S)),
    "command_above_progress_bar": lambda t: draw_progress_bar(draw_typed_command(t), 5 * t),
    "bar_growing_only_in_silence": lambda t: draw_progress_bar(
        PAGE.copy(), 9 * np.clip(t - 4, 0, 4)
    ),
    "continuous_typing_on_last_line": draw_typing_on_last_line,
    "continuous_scrolling": lambda t: np.roll(PAGE, -int(30 * t), axis=0),
    "edit_between_scrolls": draw_edit_between_scrolls,
}
ACTIVE_CAMERA_SCENES = {
    "whiteboard": draw_whiteboard,
    "pan": lambda t: PANORAMA[:, int(40 * t) :][:, :WIDTH_PX],
}
IDLE_SCENES = {
    "bar_caret": lambda t: draw_caret(PAGE.copy(), t, PROMPT_X, PROMPT_Y, width=1),
    "block_caret": lambda t: draw_caret(PAGE.copy(), t, x=10, y=10, width=BLOCK_CARET_WIDTH_PX),
    "fading_caret": lambda t: draw_text(
        PAGE.copy(), "|", PROMPT_X, PROMPT_Y, luma=120 + 90 * np.sin(5.9 * t)
    ),
    "clock": lambda t: draw_text(PAGE.copy(), f"12:{int(t) + 14}", x=590, y=4),
    "progress_bar": lambda t: draw_progress_bar(PAGE.copy(), 5 * t),
    "slow_progress_bar": lambda t: draw_progress_bar(PAGE.copy(), 30 + 0.4 * t),
    "presenter_inset": lambda t: draw_presenter(PAGE, t),
    "presenter_with_grain_and_flicker": lambda t: add_grain_and_flicker(
        draw_presenter(PAGE, t, x=400, y=230, radius=120), t
    ),
    "edit_during_speech": lambda t: draw_presenter(draw_character_edit(t + 3), t),
}


@pytest.mark.parametrize("scene_name", ACTIVE_SCREEN_SCENES)
@pytest.mark.slow
def test_screen_change_beside_presenter_is_activity(video_path, scene_name):
    draw_screen = ACTIVE_SCREEN_SCENES[scene_name]
    write_screencast(video_path, lambda time_s: draw_presenter(draw_screen(time_s), time_s))

    assert any(span.start < EVENT_TIME_S < span.end for span in detect_file_activity(video_path))


@pytest.mark.parametrize("scene_name", ACTIVE_CAMERA_SCENES)
def test_change_on_camera_is_activity(video_path, scene_name):
    write_screencast(video_path, ACTIVE_CAMERA_SCENES[scene_name])
    assert detect_file_activity(video_path) != []


@pytest.mark.parametrize("scene_name", IDLE_SCENES)
def test_idle_scene_has_no_activity(video_path, scene_name):
    write_screencast(video_path, IDLE_SCENES[scene_name])
    assert detect_file_activity(video_path) == []


def test_edit_within_gesture_range_of_presenter_is_activity(video_path):
    def draw_frame(time_s):
        return draw_presenter(draw_character_edit(time_s), time_s, x=230, y=250, radius=100)

    write_screencast(video_path, draw_frame)

    assert detect_file_activity(video_path) != []


def test_caret_in_file_without_speech_is_not_activity(video_path):
    write_screencast(video_path, IDLE_SCENES["block_caret"])
    assert detect_file_activity(video_path, 0, DURATION_S) == []


def test_keyframe_artifacts_at_low_bit_rate_are_not_activity(video_path):
    options = {"b": "40k", "maxrate": "40k", "bufsize": "80k", "g": "48", "preset": "veryfast"}
    write_screencast(video_path, lambda _: PAGE, **options)
    assert detect_file_activity(video_path) == []


@pytest.mark.parametrize("size", [(1280, 720), (1920, 1080), (3840, 2160)])
def test_small_dark_character_in_sparse_frames_is_activity(video_path, size):
    def draw_inverted_frame(time_s):
        return BACKGROUND_LUMA + TEXT_LUMA - draw_character_edit(time_s, draw_text_page(*size))

    write_screencast(video_path, draw_inverted_frame, [0, 0.1, EVENT_TIME_S, 20, 20.1], bf="3")

    [span] = detect_file_activity(video_path)

    assert (span.start, span.end) == pytest.approx((5.4, 6.5), abs=0.25)


def test_rotated_ten_bit_video_has_activity_only_at_event(video_path, tmp_path):
    write_screencast(video_path, draw_character_edit, ONE_FPS_TIMES_S, "yuv420p10le")
    rotated_path = tmp_path / "rotated.mp4"
    invoke_ffmpeg("-display_rotation", 90, "-i", video_path, "-c", "copy", rotated_path)

    assert detect_file_activity(rotated_path) != []
    assert detect_file_activity(rotated_path, 7, 11) == []


def test_long_silence_has_span_for_each_event_in_order(video_path):
    times_s = [0, 10, 50, 70, 70.1]
    write_screencast(video_path, lambda time_s: draw_prompt(str(times_s.index(time_s))), times_s)

    spans = detect_file_activity(video_path, 5.2, 60)

    assert [round(span.end) for span in spans] == [11, 51]


def test_activity_in_sequence_is_in_timeline_time(video_path):
    write_screencast(video_path, draw_character_edit, ONE_FPS_TIMES_S)
    clip = Clip(source_index=0, timeline_start_s=100, source_start_s=2, duration_s=10)
    tracks = (Track("video", (clip,)),)
    footage = replace(Footage.from_path(video_path), frame_rate="8", tracks=tracks)

    [span] = detect_visual_activity(footage, 102, 104.2)

    assert (span.start, span.end) == pytest.approx((103.4, 104.2), abs=0.2)


def test_second_detection_with_cache_samples_no_frames(video_path, monkeypatch):
    write_screencast(video_path, draw_character_edit, ONE_FPS_TIMES_S)
    footage = Footage.from_path(video_path)
    expected_spans = detect_visual_activity(footage, 4, 8)
    assert expected_spans != []
    monkeypatch.delattr(activity, "iter_frame_samples")

    assert detect_visual_activity(footage, 4, 8) == expected_spans


def test_running_timecode_in_real_video_is_not_activity():
    path = require_shared_path("data/video/autoeditor_example.mp4")
    assert detect_file_activity(path, 17, 23) == []


@pytest.mark.parametrize("region", ["w=iw:h=ih", "x=40:y=40:w=24:h=24"], ids=["screen", "lamp"])
def test_change_of_hue_at_equal_brightness_is_activity(video_path, region):
    red_box = f"drawbox={region}:color=0xFF0000:t=fill:enable='gte(t,{EVENT_TIME_S})'"
    invoke_ffmpeg("-f", "lavfi", "-i", f"color=0x008200:s=320x180:r=5:d=12,{red_box}", video_path)
    (span,) = detect_file_activity(video_path)
    assert span.start < EVENT_TIME_S < span.end
