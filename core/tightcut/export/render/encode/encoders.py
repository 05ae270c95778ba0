"""Selects the encoder of a full encode, its options, and an ffmpeg executable that has it."""

from dataclasses import dataclass
from pathlib import Path

from av.video.format import VideoFormat

from tightcut.errors import InvalidOptionError, MissingDependencyError
from tightcut.export.render.containers import ContainerSpec, get_container_spec
from tightcut.media.ffmpeg import FfmpegExecutable, iter_ffmpeg_executables
from tightcut.media.media_info import VideoStreamInfo
from tightcut.schema.settings import OutputSettings

EncoderOptions = dict[str, object]

# The encoders of each codec, in order of preference.
_SOFTWARE_ENCODERS = {
    "h264": ("libx264",),
    "hevc": ("libx265",),
    "av1": ("libsvtav1", "libaom-av1"),
    "vp9": ("libvpx-vp9",),
    "prores": ("prores_aw", "prores_ks"),  # The first is three times as fast.
}
_INTERLACED_ENCODERS = ("libx264", *_SOFTWARE_ENCODERS["prores"])
_CODEC_ALIASES = {"avc": "h264", "x264": "h264", "h265": "hevc", "x265": "hevc"}
_H26X_CODECS = ("h264", "hevc")

# At these values, a second generation is hard to distinguish from the first.
_DEFAULT_CRFS = {"h264": 18, "hevc": 20, "av1": 26, "vp9": 24, "prores": 0}
_MAX_H26X_CRF = 51
# AV1 and VP9 have a CRF up to 63, but AMF and VAAPI take their quantizer index, which is up to 255.
_QUANTIZER_INDICES_PER_CRF = 4
_SOFTWARE_REORDER_DEPTH = 2
_HARDWARE_REORDER_DEPTH = 4
# The analysis that these parameters disable takes a fifth of the time, and gains about 0.1 dB.
_X264_SPEED_PARAMETERS = "weightp=0:me=dia:partitions=i8x8,i4x4"
_PRORES_PROFILES = ("Proxy", "LT", "Standard", "HQ", "4444", "XQ")  # In ffmpeg's numbering.
_DEFAULT_PRORES_PROFILE = "HQ"
_ALPHA_PRORES_PROFILE = "4444"
_ALPHA_PIXEL_FORMATS = {"vp9": "yuva420p", "prores": "yuva444p10le"}


@dataclass(frozen=True)
class EncoderConfig:
    """The encoder of a full encode and its settings.

    Attributes:
        executable: An ffmpeg that has the encoder.
        codec: The name of the codec, such as "h264".
        encoder_name: ffmpeg's name for the encoder, such as "libx264" or "h264_nvenc".
        pixel_format: The pixel format of the encoder's input.
        options: ffmpeg's output options for the encoder, without their leading hyphen.
        reorder_depth: The value for `EncodedVideo.reorder_depth`, in frames.
        keeps_alpha: Whether `pixel_format` has an alpha channel that reaches the output.
    """

    executable: FfmpegExecutable
    codec: str
    encoder_name: str
    pixel_format: str
    options: EncoderOptions
    reorder_depth: int
    keeps_alpha: bool


def select_encoder_config(
    video: VideoStreamInfo, path: Path, settings: OutputSettings, *, is_transparent: bool
) -> EncoderConfig:
    """Return the configuration that encodes `video` for the output `path` with `settings`.

    If `is_transparent`, the default codec is one that keeps the transparency, if `path` has one.

    Raises:
        InvalidOptionError: --codec or --quality is invalid, or does not suit the container.
        MissingDependencyError: No ffmpeg has the encoder.
    """
    container = get_container_spec(path)
    alpha_codecs = _list_alpha_codecs(video, container)
    if settings.codec is None:
        codec = (
            alpha_codecs[0]
            if is_transparent and alpha_codecs
            else _select_default_codec(video, container)
        )
        candidate_names = _SOFTWARE_ENCODERS[codec]
    else:
        codec, candidate_names = _parse_codec_option(settings.codec)
    if codec not in container.video_codecs:
        raise InvalidOptionError(
            f"{path.suffix} files cannot hold {codec}.",
            hint=f"Choose --codec {' or '.join(container.video_codecs)}, or another extension.",
        )
    executable, encoder_name = _find_available_encoder(
        candidate_names, needs_libass=settings.burn_captions
    )

    crf = _DEFAULT_CRFS[codec] if settings.quality is None else settings.quality
    if codec in _H26X_CODECS and crf > _MAX_H26X_CRF:
        raise InvalidOptionError(
            f"For {codec}, --quality runs from 0 (best) to {_MAX_H26X_CRF}, and cannot be {crf}."
        )
    options = _build_encoder_options(codec, encoder_name, crf, video)
    pixel_format = _select_pixel_format(video, codec, encoder_name)
    can_keep_alpha = codec in alpha_codecs and encoder_name in _SOFTWARE_ENCODERS[codec]
    keeps_alpha = can_keep_alpha and (is_transparent or codec == video.codec)
    if keeps_alpha:
        pixel_format = _ALPHA_PIXEL_FORMATS[codec]
    if keeps_alpha and codec == "prores" and video.codec != "prores":
        options["profile:v"] = _PRORES_PROFILES.index(_ALPHA_PRORES_PROFILE)
    reorder_depth = _get_reorder_depth(codec, encoder_name)
    if container.muxer == "avi":  # AVI has no presentation timestamps, which B-frames need.
        options["bf"] = 0
        reorder_depth = 0
    if video.is_interlaced and encoder_name in _INTERLACED_ENCODERS:
        options["flags"] = "+ilme+ildct"
    return EncoderConfig(
        executable=executable,
        codec=codec,
        encoder_name=encoder_name,
        pixel_format=pixel_format,
        options=options,
        reorder_depth=reorder_depth,
        keeps_alpha=keeps_alpha,
    )


def _list_alpha_codecs(video: VideoStreamInfo, container: ContainerSpec) -> list[str]:
    """Return the codecs that keep the alpha channel of `video` in `container`, the best first."""
    if not video.has_alpha:
        return []
    # With an alpha channel, VP9 has only eight bits, which are too few for HDR.
    codecs = [codec for codec in container.alpha_codecs if not (codec == "vp9" and video.is_hdr)]
    return sorted(codecs, key=lambda codec: codec != video.codec)


def _select_default_codec(video: VideoStreamInfo, container: ContainerSpec) -> str:
    """Return the codec of `video` if `container` can hold it, or else the best substitute."""
    if video.codec in container.video_codecs:
        return video.codec
    # Few players decode H.264 with more than eight bits.
    if video.bit_depth > 8 and "hevc" in container.video_codecs:
        return "hevc"
    return container.video_codecs[0]


def _parse_codec_option(value: str) -> tuple[str, tuple[str, ...]]:
    """Return the codec and the acceptable encoders for `value`, which names either of them."""
    name = value.lower().replace(".", "")
    name = _CODEC_ALIASES.get(name, name)
    for codec, encoder_names in _SOFTWARE_ENCODERS.items():
        if name == codec:
            return codec, encoder_names
        if name in encoder_names or name.startswith(f"{codec}_"):
            return codec, (name,)
    raise InvalidOptionError(
        f'"{value}" is not a codec that tightcut writes.',
        hint=f"Use {', '.join(_SOFTWARE_ENCODERS)}, or the name of ffmpeg's hardware encoder for "
        "one, such as h264_nvenc or hevc_videotoolbox.",
    )


def _find_available_encoder(
    encoder_names: tuple[str, ...], *, needs_libass: bool
) -> tuple[FfmpegExecutable, str]:
    """Return the first ffmpeg that has any of `encoder_names`, and the first of those it has."""
    for executable in iter_ffmpeg_executables():
        if needs_libass and not executable.has_libass:
            continue
        for encoder_name in encoder_names:
            if encoder_name in executable.video_encoders:
                return executable, encoder_name
    libass_clause = " and libass, which draws captions" if needs_libass else ""
    raise MissingDependencyError(
        f"No ffmpeg on this machine has the encoder {encoder_names[0]}{libass_clause}.",
        hint="Install ffmpeg 7.1 or later with it, or choose another --codec.",
    )


def _build_encoder_options(
    codec: str, encoder_name: str, crf: int, video: VideoStreamInfo
) -> EncoderOptions:
    """Return the options with which `encoder_name` encodes `video` as `codec` at about `crf`."""
    quantizer = crf if codec in _H26X_CODECS else _QUANTIZER_INDICES_PER_CRF * crf
    nonzero_crf = max(1, crf)  # Several encoders take 0 to mean that the option is not set.
    implementation = encoder_name.rpartition("_")[2]  # Such as "nvenc" for h264_nvenc.
    match implementation:
        case "libx264":
            return {"preset": "veryfast", "crf": crf, "x264-params": _X264_SPEED_PARAMETERS}
        case "libx265":
            return {
                "preset": "veryfast",
                "crf": crf,
                "x265-params": "log-level=error",
                "dolbyvision": 0,
            }
        case "libsvtav1":
            return {"preset": 9, "crf": nonzero_crf}
        case "libaom-av1" | "libvpx-vp9":
            return {"crf": crf, "b:v": 0, "cpu-used": 5, "row-mt": 1}
        case "ks" | "aw":
            return {"profile:v": _select_prores_profile(video)}
        case "nvenc":
            return {"rc": "vbr", "cq": nonzero_crf, "b:v": 0}
        case "amf":
            return {"rc": "cqp", "qp_i": quantizer, "qp_p": quantizer}
        case "vaapi":
            return {"global_quality:v": max(1, quantizer)}
        case "videotoolbox":  # Its scale runs from 1 to 100, and higher is better.
            return {"q:v": max(1, 100 - 2 * crf)}
        case _:
            return {"global_quality:v": nonzero_crf}


def _select_prores_profile(video: VideoStreamInfo) -> int:
    """Return ffmpeg's number for the ProRes profile of `video`, or for the default profile."""
    if video.codec == "prores" and video.profile in _PRORES_PROFILES:
        return _PRORES_PROFILES.index(video.profile)
    return _PRORES_PROFILES.index(_DEFAULT_PRORES_PROFILE)


def _get_reorder_depth(codec: str, encoder_name: str) -> int:
    """Return an upper bound on the number of frames by which `encoder_name` reorders packets."""
    if codec not in _H26X_CODECS:
        return 0
    if encoder_name in _SOFTWARE_ENCODERS[codec]:
        return _SOFTWARE_REORDER_DEPTH
    return _HARDWARE_REORDER_DEPTH


def _select_pixel_format(video: VideoStreamInfo, codec: str, encoder_name: str) -> str:
    """Return the pixel format in which `encoder_name` receives opaque frames of `video`.

    A software encoder keeps the source's format if `codec` is the source's too. Otherwise the
    format is the one that players expect at the source's bit depth.
    """
    is_high_bit_depth = video.bit_depth > 8
    is_hardware_encoder = encoder_name not in _SOFTWARE_ENCODERS[codec]
    if is_hardware_encoder and codec != "prores":
        # Few cards encode H.264 with ten bits, so only HDR, which needs them, requests them.
        keeps_bit_depth = codec != "h264" or video.is_hdr
        return "p010le" if is_high_bit_depth and keeps_bit_depth else "nv12"
    if codec == video.codec and not VideoFormat(video.pixel_format).is_rgb:
        return video.pixel_format.replace("yuva", "yuv")
    if codec == "prores":
        return "yuv422p10le"
    return "yuv420p10le" if is_high_bit_depth else "yuv420p"
