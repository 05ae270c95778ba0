"""The chapters of a render: those of its plan, or else those of its files, moved with the cuts."""

from collections.abc import Iterator
from contextlib import nullcontext
from itertools import pairwise
from operator import attrgetter

from av.container import InputContainer

from tightcut.export.composition import Composition
from tightcut.export.render.metadata.tags import list_output_tags
from tightcut.media.metadata.chapter import TITLE_KEY, Chapter, TimedImage
from tightcut.media.metadata.reader import read_chapters
from tightcut.media.probe import open_container, probe_media
from tightcut.schema.footage import get_part_time_ranges
from tightcut.schema.text_filter import TextFilter
from tightcut.schema.time_map import TimeMap, find_longest_span


def list_output_chapters(
    composition: Composition, source: InputContainer, text_filter: TextFilter
) -> list[Chapter]:
    """Return the chapters of the render of `composition`, in order of output time.

    `source` is the open primary media. No title or link has the words of `text_filter`.
    """
    chapters = _build_plan_chapters(composition)
    if not (chapters or composition.footage.is_sequence):
        chapters = _retime_source_chapters(composition, source)
    filtered_chapters = []
    for chapter_number, chapter in enumerate(chapters, start=1):
        title = text_filter.filter_chapter_title(chapter.title, chapter_number)
        tags = list_output_tags(chapter.tags | {TITLE_KEY: title}, text_filter)
        filtered_chapters.append(chapter._replace(tags=tags))
    return filtered_chapters


def _retime_source_chapters(composition: Composition, source: InputContainer) -> list[Chapter]:
    """Return the chapters of the recording in output time, without those that were cut entirely."""
    time_map = composition.time_map
    retimed_chapters = [
        retimed_chapter
        for chapter in _iter_source_chapters(composition, source)
        if (retimed_chapter := _retime_chapter(chapter, time_map))
    ]
    chapters: list[Chapter] = []
    for chapter in sorted(retimed_chapters, key=attrgetter("start_s")):
        if chapters and time_map.is_reordered:
            chapters[-1] = chapters[-1]._replace(end_s=chapter.start_s)
        chapters.append(chapter)
    return [
        _remove_hidden_images(chapter) for chapter in chapters if chapter.start_s < chapter.end_s
    ]


def _build_plan_chapters(composition: Composition) -> list[Chapter]:
    """Return the chapters of the plan or the sequence of `composition`, in output time."""
    chapters = composition.compute_chapters()
    boundaries_s = [
        *(chapter.start_s for chapter in chapters),
        float(composition.time_map.duration),
    ]
    return [
        Chapter(start_s, end_s, {TITLE_KEY: chapter.title})
        for chapter, (start_s, end_s) in zip(chapters, pairwise(boundaries_s), strict=True)
    ]


def _iter_source_chapters(composition: Composition, source: InputContainer) -> Iterator[Chapter]:
    """Yield the chapters of each file of the recording, at their times on the plan's timeline."""
    files = composition.footage.get_source_files()
    timeline_end_s = float(composition.time_map.frame_times.duration)
    for part, (start_s, end_s) in zip(files, get_part_time_ranges(files), strict=True):
        media = probe_media(part.path)
        is_open = media.path == composition.primary_media.path
        with nullcontext(source) if is_open else open_container(media.path) as container:
            chapters = read_chapters(media, container)
        offset_s = start_s - float(media.origin_s)
        for chapter in chapters:
            yield Chapter(
                start_s=max(start_s, chapter.start_s + offset_s),
                end_s=min(end_s, timeline_end_s, chapter.end_s + offset_s),
                tags=chapter.tags,
                images=tuple(
                    TimedImage(max(start_s, time_s + offset_s), image)
                    for time_s, image in chapter.images
                ),
            )


def _retime_chapter(chapter: Chapter, time_map: TimeMap) -> Chapter | None:
    """Return `chapter` in the output time of `time_map`, or None if it was cut."""
    output_span = _find_output_span(chapter.start_s, chapter.end_s, time_map)
    if output_span is None:
        return None
    output_start_s, output_end_s = output_span
    image_spans = pairwise([*(timed.start_s for timed in chapter.images), chapter.end_s])
    images = [
        TimedImage(max(output_start_s, image_span[0]), timed.image)
        for timed, (start_s, end_s) in zip(chapter.images, image_spans, strict=True)
        if (image_span := _find_output_span(start_s, end_s, time_map))
    ]
    images.sort(key=attrgetter("start_s"))
    return Chapter(output_start_s, output_end_s, chapter.tags, tuple(images))


def _remove_hidden_images(chapter: Chapter) -> Chapter:
    """Return `chapter` without the images that a move has left with no time in it."""
    image_spans = pairwise([*(timed.start_s for timed in chapter.images), chapter.end_s])
    images = tuple(
        timed
        for timed, (start_s, end_s) in zip(chapter.images, image_spans, strict=True)
        if start_s < min(end_s, chapter.end_s)
    )
    return chapter._replace(images=images)


def _find_output_span(
    start_s: float, end_s: float, time_map: TimeMap
) -> tuple[float, float] | None:
    """Return the output span of `start_s` to `end_s` in whole milliseconds, or None if it was cut.

    The span covers the longest part and the parts near it, so that a sentence which was moved far
    away does not extend a chapter.
    """
    spans = time_map.to_output_spans(start_s, end_s) if start_s < end_s else []
    main_span = find_longest_span(spans)
    if main_span is None:
        return None
    main_start_s, main_end_s = main_span
    max_distance_s = (main_end_s - main_start_s) / 2
    nearby_spans = [
        (span_start_s, span_end_s)
        for span_start_s, span_end_s in spans
        if max(main_start_s - span_end_s, span_start_s - main_end_s) < max_distance_s
    ]
    return round(nearby_spans[0][0], 3), round(nearby_spans[-1][1], 3)
