"""What counts as silence between two words, measured by the pause cuts of a plan."""

import pytest
from msgspec.structs import replace

from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH
from helpers.synthetic_audio import (
    generate_tones,
    generate_white_noise,
    get_remaining_gap,
    get_removed_duration,
    get_removed_indices,
    load_footage_audio,
    mux_with_video,
    plan_filler_cuts,
    write_synthetic_speech,
)
from tightcut.schema.footage import Footage
from tightcut.speech.formats.read import read_transcript

SCRIPT = "2 one 0.1 two. 5 three 0.1 four. 2"
PAUSE_START_S = 2.9
PAUSE_END_S = 7.9
CHORD_HZ = (440, 554, 659)
# An FFmpeg graph of a black line on a white page. Each test appends the position of the line.
SCREEN_GRAPH = (
    "color=white:s=640x360:r=10[page];color=black:s=200x8:r=10[line];[page][line]overlay="
)


@pytest.fixture
def audio_path(tmp_path):
    """The path for a test's synthetic recording."""
    return tmp_path / "talk.wav"


def generate_laugh():
    """Return two seconds of noise bursts, five to the second."""
    return 0.03 * generate_white_noise(2) * (generate_tones(2, 5) > 0)


def generate_music():
    """Return two seconds of a loud chord."""
    return 0.05 * generate_tones(2, *CHORD_HZ)


def generate_faint_music():
    """Return two seconds of a chord far below the level of the words."""
    return 0.002 * generate_tones(2, *CHORD_HZ)


def generate_distant_voice():
    """Return 1.7 seconds of the example's real speech, at a very low level."""
    start_s = read_transcript(EXAMPLE_TRANSCRIPT_PATH).words[1].start
    audio = load_footage_audio(Footage.from_path(EXAMPLE_VIDEO_PATH))
    samples = audio.read_samples(start_s, start_s + 1.7)
    return samples * (0.0015 / samples.std())


@pytest.mark.parametrize(
    "recording_options",
    [
        pytest.param({}, id="clean"),
        pytest.param({"noise_level": 0}, id="digital silence"),
        pytest.param({"noise_level": 0.01}, id="noisy"),
        pytest.param({"gain": 0.002}, id="very quiet"),
        pytest.param({"extras": [(0, 0.2 * generate_tones(11, 31, 50))]}, id="rumble"),
    ],
)
def test_silence_at_ends_and_between_words_is_shortened(audio_path, recording_options):
    words = write_synthetic_speech(audio_path, SCRIPT, **recording_options)

    plan = plan_filler_cuts(audio_path, words)

    assert get_remaining_gap(plan, words[1], words[2]) == pytest.approx(0.35, abs=0.07)
    assert plan.cuts[0].start == 0
    assert plan.cuts[-1].end == pytest.approx(10.8)
    assert not any(get_removed_duration(plan, word.start, word.end) for word in words)


def test_silence_inside_overlong_word_time_is_shortened(audio_path):
    words = write_synthetic_speech(audio_path, SCRIPT)
    overlong_word = replace(words[1], end=PAUSE_END_S)

    plan = plan_filler_cuts(audio_path, [words[0], overlong_word, *words[2:]])

    assert get_remaining_gap(plan, words[1], words[2]) < 0.45
    assert get_removed_indices(plan) == []


@pytest.mark.parametrize(
    "generate_samples",
    [generate_laugh, generate_music, generate_faint_music, generate_distant_voice],
)
def test_untranscribed_audio_in_gap_is_kept(audio_path, generate_samples):
    words = write_synthetic_speech(
        audio_path, SCRIPT, [(4.5, generate_samples())], noise_level=2e-5
    )

    plan = plan_filler_cuts(audio_path, words)

    assert get_removed_duration(plan, 4.6, 6.1) == 0
    assert get_removed_duration(plan, PAUSE_START_S, 4.5) > 1


def test_music_bed_on_speech_track_prevents_pause_cuts(audio_path):
    words = write_synthetic_speech(audio_path, SCRIPT, [(0, 0.01 * generate_tones(11, *CHORD_HZ))])
    assert plan_filler_cuts(audio_path, words).cuts == ()


def test_laugh_between_two_deleted_fillers_is_kept(audio_path):
    script = "0.1 one 0.3 um 2.6 um 0.3 two 0.1"
    words = write_synthetic_speech(audio_path, script, [(1.5, generate_laugh())])

    plan = plan_filler_cuts(audio_path, words)

    assert get_removed_indices(plan) == [1, 2]
    assert get_removed_duration(plan, 1.5, 3.4) == 0


@pytest.mark.parametrize("start_s", [2.95, 3.6, 4.25, 4.9, 5.55, 6.2, 6.85, 7.4, 7.47, 7.5])
@pytest.mark.parametrize("amplitude", [0.002, 0.02])
def test_breath_in_pause_is_entirely_cut_or_entirely_kept(audio_path, start_s, amplitude):
    duration_s = 0.4
    breath = amplitude * generate_white_noise(duration_s)
    words = write_synthetic_speech(audio_path, SCRIPT, [(start_s, breath)])

    plan = plan_filler_cuts(audio_path, words)

    assert round(get_removed_duration(plan, start_s, start_s + duration_s), 3) in (0, duration_s)
    assert get_removed_duration(plan, PAUSE_START_S, PAUSE_END_S) > 3.5


@pytest.mark.parametrize(
    "line_position",
    [
        pytest.param("x='clip(80*(t-6),-200,0)':y=100", id="typing"),
        pytest.param("x=100:y='mod(40*t,300)'", id="scrolling"),
    ],
)
def test_long_silence_with_visual_activity_is_kept_and_flagged(audio_path, line_position):
    words = write_synthetic_speech(audio_path, SCRIPT)

    plan = plan_filler_cuts(mux_with_video(audio_path, SCREEN_GRAPH + line_position), words)

    assert get_removed_duration(plan, PAUSE_START_S, PAUSE_END_S) == pytest.approx(0, abs=0.15)
    assert [flag.kind for flag in plan.flags] == ["silent action"]


@pytest.mark.parametrize(
    "line_position",
    [
        pytest.param("x=100:y=100", id="still"),
        pytest.param("x='100+3*sin(t)':y='100+2*cos(t)',noise=alls=12:allf=t", id="sway and grain"),
    ],
)
def test_long_silence_without_visual_activity_is_shortened(audio_path, line_position):
    words = write_synthetic_speech(audio_path, SCRIPT)

    plan = plan_filler_cuts(mux_with_video(audio_path, SCREEN_GRAPH + line_position), words)

    assert get_removed_duration(plan, PAUSE_START_S, PAUSE_END_S) == pytest.approx(4.65, abs=0.15)
    assert not plan.flags
