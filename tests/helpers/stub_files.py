"""Creates a small file for each input that the manual names. All hold the example's speech."""

import shutil

import pysubs2

import tightcut
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from tightcut.speech.formats.read import read_transcript

TEXT_FILE_CONTENTS = {
    "terms.txt": "Supabase\n",
    "old.txt": "Um, sales grew twenty five percent.\nWe use git hub, we use git hub for this.\n",
    "new.txt": "Sales grew 25%. We also use GitHub for this.\n",
}
_SPEAKER_CHANGE_S = 22.6  # Ann speaks before this pause, and Bo after it.
_PART_SPANS_S = {"C1.mp4": (0, 14), "C2.mp4": (14, 22.6), "C3.mp4": (22.6, 36)}
_FAST_ENCODING_OPTIONS = ("-preset", "ultrafast", "-g", 10, "-aac_coder", "fast")
_COPY_NAMES = {
    "talk.mp4": ["cam.mp4", "demo.mp4", "panel.mp4", "a.mp4", "lectures/one.mp4"],
    "mic.wav": ["b.wav", "lectures/two.wav"],
    "rough.fcpxml": ["rough.fcpxmld/Info.fcpxml"],
    **{name: [f"card/{name}"] for name in _PART_SPANS_S},
}


def create_stub_files(directory):
    """Create all the recordings, texts, plans and timelines in `directory`."""
    _create_recordings(directory)
    _create_text_files(directory)
    _create_plans_and_timelines(directory)
    for original_name, copy_names in _COPY_NAMES.items():
        for copy_name in copy_names:
            (directory / copy_name).parent.mkdir(exist_ok=True)
            shutil.copy(directory / original_name, directory / copy_name)
    (directory / "examples").mkdir()
    for path in (EXAMPLE_VIDEO_PATH, EXAMPLE_TRANSCRIPT_PATH):
        shutil.copy(path, directory / "examples")


def _create_recordings(directory):
    video_path = directory / "talk.mp4"
    scaling_options = ("-s", "96x54", *_FAST_ENCODING_OPTIONS, "-c:a", "copy")
    invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, *scaling_options, video_path)
    invoke_ffmpeg("-ss", 2, "-i", video_path, "-c", "copy", directory / "cam2.mp4")
    invoke_ffmpeg("-i", video_path, directory / "mic.wav", directory / "call.mp3")
    for name, (start_s, end_s) in _PART_SPANS_S.items():
        trimmed_input = ("-ss", start_s, "-to", end_s, "-i", video_path)
        invoke_ffmpeg(*trimmed_input, *_FAST_ENCODING_OPTIONS, directory / name)
    # Each speaker's microphone also has the other speaker, at a low level.
    for speaker, comparison in (("ann", "gte"), ("bo", "lt")):
        audio_path = directory / f"{speaker}.wav"
        bleed_filter = f"volume=0.15:enable='{comparison}(t,{_SPEAKER_CHANGE_S})'"
        invoke_ffmpeg("-i", video_path, "-af", bleed_filter, audio_path)
        inputs = ("-i", video_path, "-i", audio_path, "-map", "0:v", "-map", "1:a")
        camera_path = directory / f"{speaker}.mp4"
        invoke_ffmpeg(*inputs, *_FAST_ENCODING_OPTIONS, "-c:v", "copy", camera_path)


def _create_text_files(directory):
    for name, text in TEXT_FILE_CONTENTS.items():
        (directory / name).write_text(text, "utf-8")
    shutil.copy(EXAMPLE_TRANSCRIPT_PATH, directory)
    _write_captions(directory / "talk.srt", "", "")
    _write_captions(directory / "zoom.vtt", "Host: ", "Guest: ")


def _write_captions(path, first_label, second_label):
    """Write a cue for each word of the example to `path`, after the label of its speaker."""
    captions = pysubs2.SSAFile()
    for word in read_transcript(EXAMPLE_TRANSCRIPT_PATH).words:
        label = second_label if word.start > _SPEAKER_CHANGE_S else first_label
        start_ms = round(word.start * 1000)
        end_ms = round(word.end * 1000)
        captions.append(pysubs2.SSAEvent(start_ms, end_ms, label + word.text))
    captions.save(str(path))


def _create_plans_and_timelines(directory):
    plan = tightcut.edit(directory / "talk.mp4", transcript=EXAMPLE_TRANSCRIPT_PATH, offline=True)
    tightcut.save(plan, directory / "talk.tight.json")
    uncut_plan_path = directory / "uncut.json"
    uncut_plan_path.write_text('{"format": 1, "media": "talk.mp4", "cuts": []}')
    timeline_paths = [directory / f"rough{suffix}" for suffix in (".otio", ".xml", ".fcpxml")]
    tightcut.save(tightcut.read_plan(uncut_plan_path), *timeline_paths)
