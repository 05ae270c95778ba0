"""Tests of the nominal frame rate of videos with irregular timestamps."""

from fractions import Fraction

import pytest

from helpers.barcode_video import H264_OPTIONS, create_barcode_video
from tightcut.media.probe import probe_media

FRAME_COUNT = 300
DROP_EVERY_30TH_FRAME = "select='mod(n+1,30)'"
DROP_TWO_OF_THREE_FRAMES_AFTER_2_S = "select='lt(t,2)+not(mod(n,3))'"
ADD_JITTER = "settb=1/90000,setpts='(N+2*sin(N/5))/30/TB' -enc_time_base:v 1/90000"


@pytest.mark.parametrize(
    ("file_name", "frame_rate", "video_filter"),
    [
        ("dropped_frames.mp4", "30000/1001", DROP_EVERY_30TH_FRAME),
        ("dropped_frames.mkv", "30", DROP_EVERY_30TH_FRAME),
        ("falling_rate.mp4", "30", DROP_TWO_OF_THREE_FRAMES_AFTER_2_S),
        ("jitter.mp4", "30", ADD_JITTER),
        ("rounded_timestamps.mkv", "60000/1001", "null"),
        ("film.ts", "24000/1001", "null"),
        ("nonstandard_rate.mp4", "25/2", "null"),
        ("high_rate.avi", "120", "null"),
    ],
)
def test_nominal_frame_rate_is_that_of_recording(tmp_path, file_name, frame_rate, video_filter):
    options = f"{H264_OPTIONS} -fps_mode passthrough -vf {video_filter}"
    duration_s = FRAME_COUNT / Fraction(frame_rate)
    path = create_barcode_video(
        tmp_path / file_name, options, duration_s, frame_rate, audio_track_count=0
    )

    assert probe_media(path).video.frame_rate == Fraction(frame_rate)
