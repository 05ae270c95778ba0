"""The render and every timeline play the same frames, audio and chapters, whatever is combined."""

import json
import math
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from helpers import timeline_playback
from helpers.barcode_shoots import MUSIC_LEVEL, Edit, Shoot, Take
from helpers.barcode_video import decode_audio_tracks, decode_gray_frames, read_barcode
from helpers.synthetic_footage import render_with_melt
from helpers.timelines import export_to_path
from tightcut.run.config import load_settings
from tightcut.schema.plan import ChapterMark, Cut, MutedSpan, Plan, SpeedChange
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.schema.spans import Span
from tightcut.schema.transcript import Word
from tightcut.service.operations import EditRequest, edit_recording
from tightcut_plugin import paths
from tightcut_plugin.resolve import write_resolve_result

EXAMPLE_COUNT = 2  # Of each shoot. Raise it to search further.
PAL_RATE = Fraction(25)
NTSC_RATE = Fraction(30000, 1001)
NTSC_SECOND = 30 / NTSC_RATE
SHOOTS = {
    "one file at 15 fps": Shoot((Take("a.mov", 0, 30, Fraction(15), "01:00:00:05"),)),
    "joined, microphone starts late": Shoot(
        (
            Take("a.mov", 0, 14 * NTSC_SECOND, NTSC_RATE, "14:09:42;00"),
            Take("b.mov", 14 * NTSC_SECOND, 16 * NTSC_SECOND, NTSC_RATE, "14:09:56;00"),
        ),
        (Take("mic.wav", Fraction("3.217"), 24),),
    ),
    "joined, speech while no camera runs": Shoot(
        (Take("a.mov", 3, 9, PAL_RATE, "10:00:03:00"), Take("b.mov", 16, 11, PAL_RATE)),
        (Take("mic.wav", 0, 31),),
    ),
    "joined, unequal formats": Shoot(
        (
            Take("a.mov", 0, 13, PAL_RATE, "01:00:00:07"),
            Take("b.mov", 13, 15, Fraction(30), size=(128, 64)),
        ),
        (Take("mic.wav", Fraction("2.71"), 22),),
    ),
    "video without audio, and music": Shoot(
        (Take("screen.mov", 0, 30, PAL_RATE, audio=None),),
        (
            Take("mic.wav", 0, 30),
            Take("slides.mov", 6, 9, PAL_RATE, "02:00:00:00", audio=None),
            Take("music.wav", 10, 16, audio="music"),
        ),
    ),
}

CHAPTER_INTERVAL_S = 11  # A shorter chapter would be merged with its neighbor.
SAMPLE_RATE_HZ = 48_000
MAX_RENDER_OFFSET_S = 0.002
MAX_MELT_OFFSET_S = 0.04
PROBE_DURATION_S = 0.016  # Within one frame, because melt can slip by a sample between two.
PROBE_INTERVAL_S = 0.3
FADE_MARGIN_S = 0.1  # Audio is not probed this near to a change of its source.
MAX_SILENCE_LEVEL = 1e-3
MIN_CORRELATION = 0.9


class Expectation:
    """What each output frame of `edit` of `shoot` plays, and the plan of `footage` that says so."""

    def __init__(self, shoot, edit, footage):
        self.shoot = shoot
        self.frame_rate = shoot.frame_rate
        self.uncut_times_s = shoot.list_frame_times()
        self.played_frames = edit.list_played_frames(len(self.uncut_times_s))
        self.audio_times_s = [
            self.uncut_times_s[edit.get_audio_frame(frame)] for frame, _ in self.played_frames
        ]
        self.videos = []
        self.audios = []
        for (frame, speed), time_s in zip(self.played_frames, self.audio_times_s, strict=True):
            self.videos.append(shoot.list_video_sources(self.uncut_times_s[frame]))
            self.audios.append(shoot.map_audio_sources(time_s) if speed == 1 else {})
        interval = math.ceil(CHAPTER_INTERVAL_S * self.frame_rate)
        self.chapter_frames = range(0, len(self.played_frames) - interval, interval)
        self.chapters = [
            (frame / self.frame_rate, f"Part {frame}") for frame in self.chapter_frames
        ]
        self.plan = self._create_plan(edit, footage)

    def is_audio_steady(self, start_index, stop_index):
        """Return whether the output frames from `start_index` to `stop_index` have no edit."""
        if start_index < 0 or stop_index > len(self.audios):
            return False
        sources = {
            tuple((name, time_s - index / self.frame_rate) for name, time_s in audios.items())
            for index, audios in enumerate(self.audios[start_index:stop_index], start_index)
        }
        return len(sources) == 1

    def _create_plan(self, edit, footage):
        def to_seconds(frame):
            return round(float(frame / self.frame_rate), 6)

        def to_span(frames):  # A plan's times need not lie on frames.
            return to_seconds(max(0, frames.start - 0.3)), to_seconds(frames.stop - 0.6)

        marked_frames = [self.played_frames[index][0] for index in self.chapter_frames]
        marks = zip(marked_frames, self.chapters, strict=True)
        return Plan(
            footage=footage,
            words=tuple(
                Word("word", to_seconds(frame), to_seconds(frame + 0.5))
                for frame in sorted(marked_frames)
            ),
            cuts=tuple(Cut(*to_span(frames), "pause") for frames in edit.cuts),
            muted_spans=tuple(
                MutedSpan(
                    *to_span(frames),
                    room_tone=Span(to_seconds(start_frame), to_seconds(start_frame + len(frames))),
                )
                for frames, start_frame in edit.muted
            ),
            play_order=tuple(map(to_seconds, edit.play_order)),
            speed_changes=tuple(
                SpeedChange(*to_span(frames), speed) for frames, speed in edit.speed_ups
            ),
            chapters=tuple(ChapterMark(to_seconds(frame), title) for frame, (_, title) in marks),
        )


@st.composite
def draw_edits(draw, shoot):
    """Draw an edit of `shoot`, whose boundaries are often at or near the start or end of a file."""
    times_s = shoot.list_frame_times()
    edge_times_s = [take.start_s + end * take.duration_s for take in shoot.takes for end in (0, 1)]
    edge_frames = np.searchsorted(times_s, edge_times_s).tolist()
    edges = st.builds(int.__add__, st.sampled_from(edge_frames), st.integers(-9, 9))
    frames = (st.integers(0, len(times_s)) | edges).filter(range(len(times_s)).__contains__)

    def draw_ranges(max_count, max_duration_s):
        lengths = st.integers(1, int(max_duration_s * shoot.frame_rate))
        starts = sorted(draw(st.sets(frames, min_size=1, max_size=max_count)))
        limits = [*starts[1:], len(times_s)]
        return [
            range(start, min(start + draw(lengths), limit))
            for start, limit in zip(starts, limits, strict=True)
        ]

    speeds = st.sampled_from([2, 3, 4, 8])
    return Edit(
        cuts=draw_ranges(max_count=6, max_duration_s=1),
        play_order=draw(st.permutations(sorted({0, *draw(st.sets(frames, max_size=3))}))),
        speed_ups=[(frames, draw(speeds)) for frames in draw_ranges(max_count=3, max_duration_s=3)],
    )


def create_footage(shoot, directory):
    """Write `shoot` to `directory`, edit it with --join and --sync, and return its footage."""
    shoot.write_files(directory)
    transcript_path = directory / "words.json"
    transcript_path.write_text(json.dumps({"words": [{"text": "Hello.", "start": 1, "end": 2}]}))
    sync_arguments = shoot.list_sync_arguments(directory)
    options = load_settings(transcript=transcript_path, offline=True, sync=sync_arguments)
    media_paths = [directory / take.name for take in shoot.joined_takes]
    return edit_recording(EditRequest(media_paths, [], options)).plan.footage


def iter_timeline_playbacks(plan, shoot, directory):
    """Export `plan` of `shoot` to `directory`, and yield each format's name and playback."""

    def export(name, **options):
        return export_to_path(plan, directory / name, **options)

    origins_s = {take.name: take.origin_s for take in shoot.takes}
    otio_playback = timeline_playback.read_otio_playback(export("cut.otio"), origins_s)
    yield "otio", otio_playback
    premiere_path = export("premiere.otio", editor="premiere")
    yield (
        "premiere",
        timeline_playback.read_otio_playback(premiere_path, dict.fromkeys(origins_s, 0)),
    )
    yield "xml", timeline_playback.read_xmeml_playback(export("cut.xml"))
    yield "fcpxml", timeline_playback.read_fcpxml_playback(export("cut.fcpxml"), origins_s)
    edl_rate = otio_playback.frame_rate
    yield "edl", timeline_playback.read_edl_playback(export("cut.edl"), edl_rate, origins_s)
    yield "mlt", timeline_playback.read_mlt_playback(export("cut.mlt"))
    write_resolve_result(directory / "plan.json", load_settings())
    result_path = paths.get_plugin_directory("resolve") / paths.RESOLVE_RESULT_NAME
    yield "script", timeline_playback.read_resolve_result_playback(result_path, origins_s)


def assert_same_barcode(barcode, source, expected, label):
    """Assert that `barcode` shows `source`, a file's name and a time in it.

    A file at another rate than the output's may show an adjacent frame.
    """
    name, time_s = source
    max_error = 0 if expected.shoot.get_take(name).frame_rate == expected.frame_rate else 1
    assert abs(barcode - expected.shoot.get_barcode(name, time_s)) <= max_error, label


def assert_timeline_agrees(format_name, playback, expected):
    """Assert that `playback` has the cameras, the audio and the chapters of `expected`."""
    assert playback.duration_s <= len(expected.videos) / expected.frame_rate, format_name
    assert playback.chapters == expected.chapters, format_name
    for index, (videos, audios) in enumerate(zip(expected.videos, expected.audios, strict=True)):
        label = f"{format_name}, frame {index}"
        time_s = index / expected.frame_rate
        played_videos = playback.list_sources("video", time_s)
        if format_name == "edl":  # It has one video track.
            videos = videos[:1]
        assert [name for name, _ in played_videos] == [name for name, _ in videos], label
        for played_video, video in zip(played_videos, videos, strict=True):
            assert_same_barcode(expected.shoot.get_barcode(*played_video), video, expected, label)

        # A synced file is placed to the nearest frame, so its first and last frames may differ.
        next_time_s = expected.audio_times_s[index] + 1 / expected.frame_rate
        if audios and audios.keys() != expected.shoot.map_audio_sources(next_time_s).keys():
            continue
        played_audios = playback.list_sources("audio", time_s)
        assert sorted(name for name, _ in played_audios) == sorted(audios), label
        for name, source_time_s in played_audios:
            grid_rate = expected.shoot.get_take(name).frame_rate or playback.frame_rate
            assert abs(source_time_s - audios[name]) <= 1 / (2 * grid_rate), label


def assert_render_agrees(path, expected, samples_by_name, *, is_from_melt):
    """Assert that the render `path` has the frames and the audio of `expected`.

    tightcut shows the first camera, and holds a frame where there is none. melt shows the topmost
    track or black, and has each file to the nearest frame.
    """
    times_s, frames = decode_gray_frames(path)
    expected_times_s = np.arange(len(expected.videos)) / float(expected.frame_rate)
    np.testing.assert_allclose(times_s - times_s[0], expected_times_s, atol=0.001)
    gap_barcodes = [0] if is_from_melt else expected.shoot.list_edge_barcodes()
    for index, (frame, videos) in enumerate(zip(frames, expected.videos, strict=True)):
        label = f"{path.name}, frame {index}"
        if videos:
            video = videos[-1] if is_from_melt else videos[0]
            assert_same_barcode(read_barcode(frame), video, expected, label)
        else:
            assert read_barcode(frame) in gap_barcodes, label

    (samples,) = decode_audio_tracks(path, times_s[0], SAMPLE_RATE_HZ)
    max_offset_s = MAX_MELT_OFFSET_S if is_from_melt else MAX_RENDER_OFFSET_S
    margin = math.ceil((FADE_MARGIN_S + PROBE_DURATION_S) * expected.frame_rate)
    for index in range(0, len(frames), round(PROBE_INTERVAL_S * expected.frame_rate)):
        if expected.is_audio_steady(index - margin, index + margin):
            probe = slice_seconds(samples, expected_times_s[index], PROBE_DURATION_S)
            names = detect_audio_sources(probe, expected, index, samples_by_name, max_offset_s)
            assert names == set(expected.audios[index]), f"{path.name}, audio of frame {index}"


def detect_audio_sources(probe, expected, index, samples_by_name, max_offset_s):
    """Return the names of the files that `probe` plays within `max_offset_s` of frame `index`.

    The name of unidentified audio is None.
    """
    time_s = expected.audio_times_s[index]
    names = set()
    for take in expected.shoot.list_takes("music"):
        if take.contains(time_s - FADE_MARGIN_S) and take.contains(time_s + FADE_MARGIN_S):
            # Two phases of the tone, steady and rising, make up the tone at any nearby time.
            tone = slice_seconds(samples_by_name[take.name], time_s - take.start_s, 1)
            phases = np.stack([tone[: len(probe)], tone[2:][: len(probe)]], axis=1)
            phases = np.hstack([phases, phases * np.linspace(0, 1, len(probe))[:, None]])
            music = phases @ np.linalg.lstsq(phases, probe)[0]
            probe = probe - music
            if music.std() > MUSIC_LEVEL / 10:
                names.add(take.name)
    if np.abs(probe).max() < MAX_SILENCE_LEVEL:
        return names
    correlations = {None: MIN_CORRELATION}
    for take in expected.shoot.list_takes("speech"):
        if take.contains(time_s - FADE_MARGIN_S) and take.contains(time_s + FADE_MARGIN_S):
            samples = samples_by_name[take.name]
            start_s = time_s - take.start_s
            correlations[take.name] = measure_correlation(probe, samples, start_s, max_offset_s)
    return {*names, max(correlations, key=correlations.get)}


def slice_seconds(samples, start_s, duration_s):
    """Return `duration_s` seconds of `samples` from `start_s`."""
    start_index = round(start_s * SAMPLE_RATE_HZ)
    return samples[start_index:][: round(duration_s * SAMPLE_RATE_HZ)]


def measure_correlation(probe, samples, start_s, max_offset_s):
    """Return the best correlation of `probe` with `samples` within `max_offset_s` of `start_s`."""
    window = slice_seconds(samples, start_s - max_offset_s, PROBE_DURATION_S + 2 * max_offset_s)
    energy_sums = np.cumsum(np.append(0, window**2))
    energies = energy_sums[len(probe) :] - energy_sums[: -len(probe)]
    return np.max(np.correlate(window, probe) / np.sqrt(energies * (probe @ probe) + 1e-12))


def assert_outputs_agree(expected, samples_by_name, directory):
    """Assert that every output of the plan of `expected`, written to `directory`, plays it."""
    write_plan(expected.plan, directory / "plan.json", True)
    plan = read_plan(directory / "plan.json")
    for format_name, playback in iter_timeline_playbacks(plan, expected.shoot, directory):
        assert_timeline_agrees(format_name, playback, expected)

    render_path = export_to_path(plan, directory / "render.mov")
    assert_render_agrees(render_path, expected, samples_by_name, is_from_melt=False)
    with av.open(str(render_path)) as container:
        chapters = container.chapters()
    assert [
        (float(chapter["start"] * chapter["time_base"]), chapter["metadata"]["title"])
        for chapter in chapters
    ] == [(pytest.approx(float(start_s), abs=0.001), title) for start_s, title in expected.chapters]


@pytest.mark.slow
@pytest.mark.parametrize("shoot", SHOOTS.values(), ids=SHOOTS)
def test_render_and_every_timeline_play_expected_frames_audio_and_chapters(shoot, tmp_path):
    footage = create_footage(shoot, tmp_path)
    samples_by_name = {
        take.name: decode_audio_tracks(tmp_path / take.name, None, SAMPLE_RATE_HZ)[0]
        for take in shoot.takes
        if take.audio
    }

    # The Resolve script gets a list of clips only for one file without speed-ups or muted spans.
    speed_ups = [(range(330, 431), 4)] if len(shoot.takes) > 1 else []
    edit = Edit([range(13), range(100, 123)], play_order=[301, 0, 57], speed_ups=speed_ups)
    expected = Expectation(shoot, edit, footage)
    assert_outputs_agree(expected, samples_by_name, tmp_path)

    # One muted span precedes a cut, and takes earlier audio. The other has no cut beside it.
    one_second = round(shoot.frame_rate)
    muted = (
        (range(20 * one_second, 21 * one_second - 3), 18 * one_second),
        (range(22 * one_second, 23 * one_second - 3), 23 * one_second),
    )
    cuts = [*edit.cuts, range(muted[0][0].stop, 21 * one_second + 2)]
    expected = Expectation(shoot, edit._replace(cuts=cuts, muted=muted), footage)
    assert_outputs_agree(expected, samples_by_name, tmp_path)
    if shutil.which("melt"):
        melt_path = render_with_melt(tmp_path / "cut.mlt")
        assert_render_agrees(melt_path, expected, samples_by_name, is_from_melt=True)

    # Each example takes seconds, which rules out shrinking.
    @settings(max_examples=EXAMPLE_COUNT, phases=[Phase.generate])
    @given(draw_edits(shoot))
    def assert_edit_agrees(edit):
        assert_outputs_agree(Expectation(shoot, edit, footage), samples_by_name, tmp_path)

    assert_edit_agrees()
