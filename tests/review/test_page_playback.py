"""Browser tests of playback on the review page, of the source and of a proxy."""

from itertools import groupby, pairwise

import pytest
from msgspec.structs import replace

from helpers.browser_actions import (
    ACTIVE_VIDEO_SCRIPT,
    expect,
    locate_removed_words,
    locate_word,
    press_keys,
    select_words,
    wait_for_saved_plan,
    wait_for_script,
    wait_for_video_width,
)
from helpers.common import invoke_ffmpeg
from helpers.sample_plan import SAMPLE_DURATION_S, SAMPLE_PLAN
from tightcut.schema.footage import Clip, Footage, Track
from tightcut.schema.plan import Cut, MutedSpan, Plan, SpeedChange
from tightcut.schema.spans import Span
from tightcut.schema.transcript import Word
from tightcut.support.paths import get_results_directory

pytestmark = pytest.mark.slow

PROXY_WIDTH_PX = 640
WORD_DURATION_S = 0.4
KEPT_WORD_COUNT = 11
CUT_WORD_COUNT = 3
# The filler is muted whole, and so is the end of the restart.
MUTED_PLAN_FIELDS = {
    "cuts": (Cut(2.6, 3.2, "restart"), Cut(5.68, 8.52, "pause")),
    "muted_spans": (
        MutedSpan(0.8, 1.4, "filler", room_tone=Span(5.8, 6.4)),
        MutedSpan(3.2, 3.8, "restart", room_tone=Span(5.8, 6.4)),
    ),
}

# Measures the seconds of audio output that have the low tone of the kept words, and the high tone
# of the cut words. It returns the state of the audio context.
MEASURE_TONES_SCRIPT = """async () => {
  const sampleRateHz = 16000;
  const blockLength = 64;
  const maxLowToneCrossingCount = 14;
  const context = new AudioContext({ sampleRate: sampleRateHz });
  const processor = context.createScriptProcessor(4096, 1, 1);
  processor.connect(context.destination);
  for (const video of document.querySelectorAll("video")) {
    context.createMediaElementSource(video).connect(processor);
  }
  window.toneDurationsS = { kept: 0, cut: 0 };
  processor.onaudioprocess = ({ inputBuffer }) => {
    const samples = inputBuffer.getChannelData(0);
    for (let offset = 0; offset < samples.length; offset += blockLength) {
      const block = samples.subarray(offset, offset + blockLength);
      if (Math.max(...block) <= 0.1) continue;
      const crossings = block.filter((sample, index) => index > 0 && sample * block[index - 1] < 0);
      const tone = crossings.length > maxLowToneCrossingCount ? "cut" : "kept";
      toneDurationsS[tone] += blockLength / sampleRateHz;
    }
  };
  await Promise.race([context.resume(), new Promise((resolve) => setTimeout(resolve, 5000))]);
  return context.state;
}"""
RECORD_SPLICED_LENGTH_SCRIPT = """() => {
  const { start } = AudioBufferSourceNode.prototype;
  AudioBufferSourceNode.prototype.start = function () {
    window.splicedSampleCount = this.buffer.length;
    start.call(this);
  };
}"""
RECORD_PLAYED_TIMES_SCRIPT = """() => {
  window.playedTimesS = [];
  setInterval(() => {
    const video = document.querySelector("video.active");
    if (!video.paused && !video.seeking) playedTimesS.push(video.currentTime);
  }, 20);
}"""
# Records the state after each timer callback of the player, however late a busy machine runs it.
RECORD_TICKS_SCRIPT = """() => {
  window.ticks = [];
  const startInterval = window.setInterval;
  window.setInterval = (callback, intervalMs) => startInterval(() => {
    const video = document.querySelector("video.active");
    const audio = document.querySelector("audio");
    const timeS = video.currentTime;
    callback();
    const roomToneS = audio.paused ? null : audio.currentTime;
    const isSteady = video.matches(".active") && video.currentTime - timeS < 0.02;
    if (isSteady) ticks.push({ timeS, isMuted: video.muted, roomToneS });
  }, intervalMs);
}"""
IS_FRAME_WHITE_SCRIPT = """() => {
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  context.drawImage(document.querySelector("video.active"), 0, 0);
  return context.getImageData(0, 0, 1, 1).data[0] > 200;
}"""


def list_proxy_paths():
    """Return the paths of the proxy videos in the cache."""
    return list(get_results_directory().glob("proxies/*.mp4"))


@pytest.mark.usefixtures("opened_plan_path")
def test_join_audition_is_spliced_at_exact_samples(page):
    page.evaluate(RECORD_SPLICED_LENGTH_SCRIPT)
    wait_for_video_width(page)
    wait_for_script(page, "fetch('peaks').then(response => response.ok)")
    press_keys(page, "ArrowDown")
    wait_for_script(page, "window.splicedSampleCount")
    assert page.evaluate("splicedSampleCount") == (0.8 + 1.2) * 16000


@pytest.mark.usefixtures("opened_plan_path")
def test_playback_skips_cut_words(page):
    wait_for_video_width(page)
    press_keys(page, "Escape")  # A browser plays audio only after a user gesture.
    if page.evaluate(MEASURE_TONES_SCRIPT) != "running":
        pytest.skip("Firefox needs an audio device, or PulseAudio")
    press_keys(page, "Space")
    wait_for_script(page, f"{ACTIVE_VIDEO_SCRIPT}.ended")

    tone_durations_s = page.evaluate("toneDurationsS")
    assert tone_durations_s["kept"] > 0.75 * KEPT_WORD_COUNT * WORD_DURATION_S
    # A busy machine may be late at a join.
    assert tone_durations_s["cut"] < 0.25 * CUT_WORD_COUNT * WORD_DURATION_S


def test_playback_replaces_muted_words_with_room_tone(page, open_modified_plan):
    open_modified_plan(**MUTED_PLAN_FIELDS)
    wait_for_video_width(page)
    page.evaluate(RECORD_TICKS_SCRIPT)
    press_keys(page, "Space")
    wait_for_script(page, "ticks.some(tick => tick.timeS > 4)")

    states_by_span = {span: set() for span in ((0.85, 1.35), (1.5, 2.5), (3.25, 3.75), (3.9, 5.6))}
    for tick in page.evaluate("ticks"):
        for (start_s, end_s), states in states_by_span.items():
            if start_s < tick["timeS"] < end_s:
                states.add((tick["isMuted"], tick["roomToneS"] is not None))
    filler_states, first_states, restart_states, last_states = states_by_span.values()
    assert {is_muted for is_muted, _ in filler_states | restart_states} == {True}
    assert first_states | last_states == {(False, False)}
    room_tone_s = page.evaluate("ticks.find(tick => tick.roomToneS).roomToneS")
    assert 5.79 < room_tone_s < 6.41


def test_muted_word_is_struck_through_and_can_be_restored(page, open_modified_plan):
    plan_path = open_modified_plan(**MUTED_PLAN_FIELDS)
    page.evaluate(RECORD_SPLICED_LENGTH_SCRIPT)
    wait_for_video_width(page)
    wait_for_script(page, "fetch('peaks').then(response => response.ok)")
    press_keys(page, "ArrowDown")
    wait_for_script(page, "window.splicedSampleCount")
    assert page.evaluate("splicedSampleCount") == 2.6 * 16000
    expect(page.locator("#join-reason")).to_contain_text("0.60s muted")
    expect(locate_removed_words(page).first).to_have_text("um")

    locate_word(page, "um").click()
    expect(locate_removed_words(page).first).to_have_text("we")
    assert len(wait_for_saved_plan(page, plan_path).muted_spans) == 1

    press_keys(page, "Control+z")
    expect(locate_removed_words(page).first).to_have_text("um")
    assert wait_for_saved_plan(page, plan_path).muted_spans == MUTED_PLAN_FIELDS["muted_spans"]


def test_playback_follows_play_order(page, open_modified_plan):
    open_modified_plan(play_order=(8.6, 0, 4.4, 2))
    wait_for_video_width(page)
    page.evaluate(RECORD_PLAYED_TIMES_SCRIPT)
    press_keys(page, "Space")
    wait_for_script(page, "playedTimesS.length && !document.body.classList.contains('playing')")

    blocks = list(pairwise((0, 2, 4.4, 8.6, SAMPLE_DURATION_S)))
    # A late jump plays the opening of another block, so only the second half of each counts.
    block_indices = [
        block_index
        for time_s in page.evaluate("playedTimesS")
        for block_index, (start_s, end_s) in enumerate(blocks)
        if (start_s + end_s) / 2 < time_s < end_s
    ]
    assert [block_index for block_index, _ in groupby(block_indices)] == [3, 0, 2, 1]


def test_speed_change_is_labeled_and_plays_fast_and_muted(page, open_plan, footage):
    words = (Word("one", 0.2, 0.5), Word("two", 8.5, 8.8))
    open_plan(Plan(footage=footage, words=words, speed_changes=(SpeedChange(1.6, 8, 4),)))
    expect(page.locator(".chip").first).to_have_attribute("data-label", "8.0s at 4×")

    video = ACTIVE_VIDEO_SCRIPT
    wait_for_script(page, f"{video}.readyState > 1")
    press_keys(page, "Space")
    wait_for_script(page, f"{video}.playbackRate === 4 && {video}.muted && !{video}.paused")
    wait_for_script(
        page, f"{video}.currentTime > 8 && {video}.playbackRate === 1 && !{video}.muted"
    )


def test_audio_only_source_plays(page, open_plan, footage, tmp_path):
    audio_path = tmp_path / "talk.mp3"
    invoke_ffmpeg("-i", footage.main_path, audio_path)
    open_plan(replace(SAMPLE_PLAN, footage=Footage.from_path(audio_path)))
    expect(page.locator("#screen-note")).to_have_text("Audio only")
    press_keys(page, "Space")
    # The last word stays current, whereas polling can miss an earlier one.
    expect(page.locator(".current-word")).to_have_text("water.")


@pytest.mark.parametrize(
    ("file_name", "video_codec"),
    [
        pytest.param("talk.mov", "prores", id="codec"),
        pytest.param("talk.avi", "mpeg4", id="container"),
    ],
)
def test_unplayable_source_is_replaced_by_proxy(
    page, open_plan, footage, tmp_path, file_name, video_codec
):
    video_path = tmp_path / file_name
    invoke_ffmpeg("-i", footage.main_path, "-c:v", video_codec, video_path)
    open_plan(replace(SAMPLE_PLAN, footage=Footage.from_path(video_path)))
    assert wait_for_video_width(page) == PROXY_WIDTH_PX


def test_sequence_is_replaced_by_proxy(page, open_plan, footage):
    clips = (Clip(0, 0, 0, SAMPLE_DURATION_S),)
    sequence = Footage(footage.sources, (Track("video", clips), Track("audio", clips)), "25")
    open_plan(replace(SAMPLE_PLAN, footage=sequence))
    assert wait_for_video_width(page) == PROXY_WIDTH_PX


def test_video_that_starts_late_shows_frame_at_plan_time(page, open_plan, tmp_path):
    video_path = tmp_path / "late.mkv"
    # Only frame 50, at 2 s, is white.
    flash_source = "color=size=64x36:rate=25:duration=3,geq=lum='if(eq(N,50),235,16)':cb=128:cr=128"
    video_input = ["-itsoffset", 0.4, "-f", "lavfi", "-i", flash_source]
    audio_input = ["-f", "lavfi", "-i", "sine=duration=4"]
    invoke_ffmpeg(
        *video_input, *audio_input, "-fps_mode", "passthrough", "-c:a", "flac", video_path
    )
    open_plan(Plan(footage=Footage.from_path(video_path), words=(Word("flash", 2, 2.04),)))

    # Browsers disagree on the times in such a file, so it needs a proxy.
    assert wait_for_video_width(page) == PROXY_WIDTH_PX
    select_words(page, "flash")
    wait_for_script(page, IS_FRAME_WHITE_SCRIPT)


def test_deleted_proxy_is_rendered_again_on_reload(page, open_modified_plan, footage, tmp_path):
    video_path = tmp_path / "talk.ts"
    invoke_ffmpeg("-i", footage.main_path, "-c", "copy", video_path)
    open_modified_plan(footage=Footage.from_path(video_path))
    expect(page.locator("#screen")).not_to_have_class("blank")
    proxy_paths = list_proxy_paths()
    assert proxy_paths
    for proxy_path in proxy_paths:
        proxy_path.unlink()

    page.reload()
    expect(page.locator("#screen")).not_to_have_class("blank")
    assert list_proxy_paths()
