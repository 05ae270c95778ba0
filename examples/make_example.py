"""Creates talk.mp4: a drawn presenter with a synthetic voice, and every flaw that tightcut cuts.

It needs the `bench` extra. The voice is Piper's en_US-ljspeech-medium, which was trained on the
public-domain LJ Speech data set. Afterwards, run: tightcut transcribe examples/talk.mp4 --force
"""

from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

OUTPUT_PATH = Path(__file__).with_name("talk.mp4")
VOICE_REPOSITORY = "rhasspy/piper-voices"
VOICE_FILE_NAME = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SAMPLE_RATE_HZ = 22_050
PEAK_AMPLITUDE = 0.7
ROOM_TONE_RMS = 0.0005
FRAME_RATE = 25
SAMPLES_PER_FRAME = SAMPLE_RATE_HZ // FRAME_RATE
FRAME_WIDTH = 640
FRAME_HEIGHT = 360
OPEN_MOUTH_RMS = 0.15  # The mouth is fully open at this level.
BLINK_INTERVAL_S = 4
BLINK_START_S = 3.85  # Within each interval.
PROGRESS_BAR_HEIGHT = 6

BACKGROUND_TOP_COLOR = (38, 70, 83)
BACKGROUND_CHANGE_PER_ROW = (0.02, 0.14, 0.1)
SHIRT_COLOR = (231, 111, 81)
HAIR_COLOR = (60, 42, 38)
SKIN_COLOR = (240, 196, 152)
EYE_COLOR = (40, 32, 36)
MOUTH_COLOR = (120, 40, 46)
PROGRESS_BAR_COLOR = (233, 196, 106)

# Each utterance, and the seconds of silence after it.
SCRIPT = [
    ("Hello, and welcome back to the workshop.", 0.5),
    ("Um,", 0.35),
    ("today we are going to build a small bird house.", 0.6),
    ("You will need,", 0.25),
    ("Um,", 0.3),
    ("a saw, a hammer, and one long board.", 3.5),
    ("The first step is to cut the board into five pieces.", 0.6),
    ("Sorry, let me say that again.", 0.8),
    ("The first step is to cut the board into six pieces.", 0.6),
    ("Then we,", 0.2),
    ("we nail the walls to the floor.", 0.5),
    ("Um,", 0.35),
    ("the roof goes on last.", 0.5),
    ("Thanks for watching.", 1.0),
]


def synthesize_speech() -> np.ndarray:
    """Return the samples of SCRIPT with room tone, after one second of silence."""
    hf_hub_download(VOICE_REPOSITORY, f"{VOICE_FILE_NAME}.json")
    voice = PiperVoice.load(hf_hub_download(VOICE_REPOSITORY, VOICE_FILE_NAME))
    # Without noise, the synthesis is deterministic.
    config = SynthesisConfig(noise_scale=0, noise_w_scale=0, normalize_audio=False)
    blocks = [np.zeros(SAMPLE_RATE_HZ)]
    for text, pause_s in SCRIPT:
        blocks += [chunk.audio_float_array for chunk in voice.synthesize(text, config)]
        blocks.append(np.zeros(round(pause_s * SAMPLE_RATE_HZ)))
    speech = np.concatenate(blocks)
    room_tone = np.random.default_rng(0).normal(0, ROOM_TONE_RMS, len(speech))
    return (PEAK_AMPLITUDE * speech / np.abs(speech).max() + room_tone).astype(np.float32)


def draw_frame(time_s: float, mouth_opening: float, progress: float) -> np.ndarray:
    """Return the RGB image at `time_s` seconds. `mouth_opening` and `progress` are from 0 to 1."""
    y, x = np.mgrid[:FRAME_HEIGHT, :FRAME_WIDTH]
    gradient = y[..., None] * np.array(BACKGROUND_CHANGE_PER_ROW)
    image = (np.array(BACKGROUND_TOP_COLOR) + gradient).astype(np.uint8)
    presenter_x = FRAME_WIDTH / 2 + 4 * np.sin(time_s * 0.8)

    def draw_ellipse(
        color: tuple[int, int, int], center: tuple[float, float], radii: tuple[float, float]
    ) -> None:
        """Draw an antialiased ellipse. The x of its `center` is relative to the presenter."""
        offset_x, center_y = center
        radius_x, radius_y = radii
        distance = np.hypot((x - presenter_x - offset_x) / radius_x, (y - center_y) / radius_y)
        opacity = np.clip((1 - distance) * min(radii), 0, 1)[..., None]
        image[:] = image * (1 - opacity) + opacity * np.array(color)

    draw_ellipse(SHIRT_COLOR, center=(0, 390), radii=(150, 140))
    draw_ellipse(HAIR_COLOR, center=(0, 150), radii=(86, 92))
    draw_ellipse(SKIN_COLOR, center=(0, 172), radii=(76, 88))
    is_blinking = time_s % BLINK_INTERVAL_S > BLINK_START_S
    for eye_x in (-28, 28):
        draw_ellipse(EYE_COLOR, center=(eye_x, 158), radii=(7, 2 if is_blinking else 9))
    mouth_radii = (22 - 4 * mouth_opening, 3 + 13 * mouth_opening)
    draw_ellipse(MOUTH_COLOR, center=(0, 215), radii=mouth_radii)
    # The bar jumps at each cut, which makes the cuts visible.
    image[-PROGRESS_BAR_HEIGHT:, : round(FRAME_WIDTH * progress)] = PROGRESS_BAR_COLOR
    return image


def main() -> None:
    """Synthesize the speech, draw a frame for each block of it, and encode both to OUTPUT_PATH."""
    speech = synthesize_speech()
    frame_count = len(speech) // SAMPLES_PER_FRAME
    blocks = speech[: frame_count * SAMPLES_PER_FRAME].reshape(frame_count, SAMPLES_PER_FRAME)
    levels = blocks.std(axis=1)
    with av.open(str(OUTPUT_PATH), "w", options={"movflags": "faststart"}) as container:
        video_stream = container.add_stream(
            "libx264", FRAME_RATE, {"crf": "26", "g": "50"}, width=FRAME_WIDTH, height=FRAME_HEIGHT
        )
        audio_stream = container.add_stream("aac", SAMPLE_RATE_HZ, layout="mono", bit_rate=64_000)
        for frame_index, (block, level) in enumerate(zip(blocks, levels, strict=True)):
            image = draw_frame(
                time_s=frame_index / FRAME_RATE,
                mouth_opening=min(1, level / OPEN_MOUTH_RMS),
                progress=frame_index / frame_count,
            )
            container.mux(video_stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
            audio_frame = av.AudioFrame.from_ndarray(block[None], "fltp", "mono")
            audio_frame.rate = SAMPLE_RATE_HZ
            audio_frame.pts = frame_index * SAMPLES_PER_FRAME
            container.mux(audio_stream.encode(audio_frame))
        container.mux(video_stream.encode(None))
        container.mux(audio_stream.encode(None))


if __name__ == "__main__":
    main()
