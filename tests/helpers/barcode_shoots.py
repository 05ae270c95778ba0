"""Shoots of barcoded files, and a model of what an edit of one must play.

The model counts frames with plain lists, and has no code in common with tightcut.
"""

import math
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple

import numpy as np

from helpers.barcode_video import decode_audio_tracks
from helpers.common import EXAMPLE_VIDEO_PATH
from helpers.synthetic_footage import (
    FOOTAGE_SAMPLE_RATE_HZ,
    generate_modulated_noise,
    write_camera_file,
    write_multichannel_wav,
)
from helpers.timelines import parse_timecode

MUSIC_LEVEL = 0.1

_CAMERA_OPTIONS = "-c:v libx264 -preset veryfast -g 20 -pix_fmt yuv420p -c:a pcm_s16le"
_SPEECH_GAIN = 0.6
_ROOM_TONE_GAIN = 0.03  # With this noise, correlation can locate the pauses too.
_CAMERA_NOISE_LEVEL = 0.006  # It makes the microphone the best audio, and identifies a camera's.
_BARCODES_PER_FILE = 10_000


class Take(NamedTuple):
    """A file of a shoot.

    Attributes:
        name: The file name.
        start_s: The time at which it starts on the clock of the shoot.
        duration_s: The duration.
        frame_rate: The frames per second, or None for a microphone.
        timecode: The timecode of the first frame, or an empty string.
        size: The width and the height in pixels.
        audio: "speech", "music", or None for a video without audio.
    """

    name: str
    start_s: Fraction
    duration_s: Fraction
    frame_rate: Fraction | None = None
    timecode: str = ""
    size: tuple[int, int] = (64, 32)
    audio: str | None = "speech"

    @property
    def origin_s(self):
        """The `timecode` in seconds."""
        if not self.timecode:
            return 0
        return parse_timecode(self.timecode, self.frame_rate) / self.frame_rate

    def contains(self, time_s):
        """Return whether the file was recording at `time_s` on the clock of the shoot."""
        return self.start_s <= time_s < self.start_s + self.duration_s


class Shoot(NamedTuple):
    """The consecutive files of the main camera, and the files to sync with them."""

    joined_takes: tuple[Take, ...]
    synced_takes: tuple[Take, ...] = ()

    @property
    def takes(self):
        """All files."""
        return (*self.joined_takes, *self.synced_takes)

    @property
    def frame_rate(self):
        """The frames per second of a render."""
        return max(take.frame_rate for take in self.joined_takes)

    def list_frame_times(self):
        """Return the time on the clock of the shoot of each frame of the uncut result.

        That is every frame in which the main camera or any speech was recorded.
        """
        takes = (*self.joined_takes, *self.list_takes("speech"))
        end_s = max(take.start_s + take.duration_s for take in takes)
        times_s = (frame / self.frame_rate for frame in range(int(end_s * self.frame_rate)))
        return [time_s for time_s in times_s if any(take.contains(time_s) for take in takes)]

    def list_takes(self, audio):
        """Return the files whose audio is `audio`, with the synced ones first."""
        return [take for take in (*self.synced_takes, *self.joined_takes) if take.audio == audio]

    def list_sync_arguments(self, directory):
        """Return the values of --sync for the files in `directory`, with a time where necessary."""
        first_take = self.joined_takes[0]
        arguments = []
        for take in self.synced_takes:
            has_common_audio = take.audio == first_take.audio == "speech"
            time_text = "" if has_common_audio else f"@{float(take.start_s - first_take.start_s)}"
            arguments.append(f"{directory / take.name}{time_text}")
        return arguments

    def list_edge_barcodes(self):
        """Return the numbers of the first and the last frame of each file of the main camera."""
        return [
            self.get_barcode(take.name, time_s)
            for take in self.joined_takes
            for time_s in (0, take.duration_s - 1 / take.frame_rate)
        ]

    def get_take(self, name):
        """Return the file `name`."""
        return next(take for take in self.takes if take.name == name)

    def get_barcode(self, name, file_time_s):
        """Return the number that the file `name` shows `file_time_s` seconds from its start."""
        take = self.get_take(name)
        first_number = 1 + _BARCODES_PER_FILE * self.takes.index(take)
        return first_number + math.floor(file_time_s * take.frame_rate)

    def list_video_sources(self, time_s):
        """Return the name of each camera that ran at `time_s`, with the time in its file."""
        cameras = [take for take in self.takes if take.frame_rate and take.contains(time_s)]
        return [(take.name, time_s - take.start_s) for take in cameras]

    def map_audio_sources(self, time_s):
        """Return the time in each file that plays at `time_s`: the best speech, and any music."""
        speech_takes = [take for take in self.list_takes("speech") if take.contains(time_s)]
        music_takes = [take for take in self.list_takes("music") if take.contains(time_s)]
        return {take.name: time_s - take.start_s for take in (*speech_takes[:1], *music_takes)}

    def write_files(self, directory):
        """Write all files to `directory`. They record the speech of the example, of 35 s."""
        (speech,) = decode_audio_tracks(EXAMPLE_VIDEO_PATH, None, FOOTAGE_SAMPLE_RATE_HZ)
        room_tone = generate_modulated_noise(len(speech) / FOOTAGE_SAMPLE_RATE_HZ, seed=1)
        voice = _SPEECH_GAIN * speech + _ROOM_TONE_GAIN * room_tone
        for index, take in enumerate(self.takes):
            samples = voice[round(take.start_s * FOOTAGE_SAMPLE_RATE_HZ) :]
            samples = samples[: round(take.duration_s * FOOTAGE_SAMPLE_RATE_HZ)]
            path = directory / take.name
            if take.audio == "music":
                samples = _generate_music(len(samples))
            if not take.frame_rate:
                write_multichannel_wav(path, samples)
                continue
            noise = np.random.default_rng(100 + index).normal(0, _CAMERA_NOISE_LEVEL, len(samples))
            options = _CAMERA_OPTIONS + ("" if take.audio else " -an")
            if take.timecode:
                options += f" -timecode {take.timecode}"
            first_number = self.get_barcode(take.name, 0)
            frame_rate = str(take.frame_rate)
            write_camera_file(path, first_number, samples + noise, frame_rate, options, take.size)


def _generate_music(sample_count):
    """Return a tone with a tremolo. It rises by 200 Hz a second, so its pitch tells its time."""
    times_s = np.arange(sample_count) / FOOTAGE_SAMPLE_RATE_HZ
    tremolo = 1 + 0.6 * np.sin(2 * np.pi * 1.5 * times_s)
    return MUSIC_LEVEL * tremolo * np.sin(2 * np.pi * (2000 * times_s + 100 * times_s**2))


class Edit(NamedTuple):
    """Changes to an uncut result, in its frames.

    Attributes:
        cuts: The ranges to remove.
        play_order: The first frame of each block, in the order in which the blocks play.
        speed_ups: Disjoint ranges, each with its speed.
        muted: Disjoint ranges that are not cut, each with the first frame of its room tone.
    """

    cuts: list[range]
    play_order: list[int]
    speed_ups: list[tuple[range, int]]
    muted: tuple[tuple[range, int], ...] = ()

    def get_audio_frame(self, frame):
        """Return the frame whose audio plays with the video of `frame`."""
        for frames, room_tone_frame in self.muted:
            if frame in frames:
                return room_tone_frame + frames.index(frame)
        return frame

    def list_played_frames(self, frame_count):
        """Return the frame that plays, and its speed, for each frame of the output.

        A sped-up run shows one in every `speed` frames. One that is too short plays normally.
        """
        played_frames = []
        for block_start in self.play_order:
            later_starts = [start for start in self.play_order if start > block_start]
            block = range(block_start, min(later_starts, default=frame_count))
            for (is_cut, _, speed), group in groupby(block, self._classify_frame):
                frames = [] if is_cut else list(group)
                run_speed = speed if len(frames) >= speed else 1
                shown_frames = frames[::run_speed][: len(frames) // run_speed]
                played_frames += [(frame, run_speed) for frame in shown_frames]
        return played_frames

    def _classify_frame(self, frame):
        """Return whether `frame` is cut, and the range and the speed of its speed-up."""
        speed_up = next((entry for entry in self.speed_ups if frame in entry[0]), (None, 1))
        return any(frame in cut for cut in self.cuts), *speed_up
