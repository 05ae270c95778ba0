"""Prevents a flash of video between two cuts, where only a click or a breath separates them."""

from collections.abc import Sequence

from msgspec.structs import replace

from tightcut.audio.non_speech import find_non_speech_event
from tightcut.cuts.context import CutContext
from tightcut.cuts.cut_points import MIN_SNAPPED_PAUSE_CUT_S, CutPointSelector
from tightcut.schema.plan import Cut
from tightcut.schema.spans import TIME_DECIMALS, Span
from tightcut.schema.transcript import Word, WordFinder
from tightcut.speech.timing.energy_boundaries import measure_speech_ratio

MIN_SHOT_DURATION_S = 0.5  # A shorter shot looks like a flash.

_FAINT_BELOW_SPEECH_DB = 12  # A louder noise, such as a clap or a cough, is never removed.


def remove_wordless_shots(
    cuts: Sequence[Cut], words: Sequence[Word], context: CutContext
) -> tuple[Cut, ...]:
    """Return the normalized `cuts` with no flash between them that has none of `words`.

    A shot with only a faint noise joins the cuts around it. Any other is lengthened with silence
    from a pause cut beside it. Footage without video in `context` has no shots.
    """
    if not context.grid.has_video:
        return tuple(cuts)
    word_finder = WordFinder(words)
    adjusted_cuts = list(cuts[:1])
    for cut in cuts[1:]:
        shot = Span(adjusted_cuts[-1].end, cut.start)
        is_flash = 0 < round(shot.length, TIME_DECIMALS) < MIN_SHOT_DURATION_S
        if not is_flash or word_finder.find_word_range(shot.start, shot.end):
            adjusted_cuts.append(cut)
        elif _is_faint_noise(shot, context):
            is_alone = len(adjusted_cuts) == 1 or adjusted_cuts[-2].end < adjusted_cuts[-1].start
            previous_cut = adjusted_cuts.pop()
            if is_alone and previous_cut.reason == cut.reason == "pause":
                previous_cut = _extend_kept_pause(previous_cut, context)
            adjusted_cuts += _merge_cuts(previous_cut, cut)
        else:
            adjusted_cuts += _move_cuts_apart(adjusted_cuts.pop(), cut, context)
    return tuple(adjusted_cuts)


def _is_faint_noise(shot: Span, context: CutContext) -> bool:
    """Return whether `shot` has no loud noise, no voice, and no event on another track."""
    silence = context.silence
    peak_level_db = silence.levels_db[silence.get_hop_slice(shot.start, shot.end)].max()
    if peak_level_db > silence.speech_level_db - _FAINT_BELOW_SPEECH_DB:
        return False
    speech_power = 10 ** (silence.speech_level_db / 10)
    if find_non_speech_event(shot, context.audio, context.non_speech_powers, speech_power):
        return False
    return measure_speech_ratio(context.audio, shot.start, shot.end) == 0


def _extend_kept_pause(cut: Cut, context: CutContext) -> Cut:
    """Return the pause `cut` with a later start, to keep the half of a pause that a shot had."""
    if cut.start == 0 or context.pause_s is None:
        return cut
    selector = CutPointSelector(context.grid, context.silence)
    start_times_s = context.grid.get_times(cut.start, cut.end)[:-1]
    start_s = selector.select_cut_point(start_times_s, cut.start + context.pause_s / 2)
    return replace(cut, start=start_s)


def _merge_cuts(first_cut: Cut, second_cut: Cut) -> list[Cut]:
    """Return both cuts, with one extended to touch the other. A pause cut is preferred for that."""
    if second_cut.reason == "pause":
        return [first_cut, replace(second_cut, start=first_cut.end)]
    return [replace(first_cut, end=second_cut.start), second_cut]


def _move_cuts_apart(first_cut: Cut, second_cut: Cut, context: CutContext) -> list[Cut]:
    """Return both cuts at least MIN_SHOT_DURATION_S apart, if one of them is a pause cut.

    That one is shortened, or omitted if too little of it would remain.
    """
    selector = CutPointSelector(context.grid, context.silence)
    if second_cut.reason == "pause":
        ideal_s = first_cut.end + MIN_SHOT_DURATION_S
        times_s = context.grid.get_times(ideal_s, second_cut.end - MIN_SNAPPED_PAUSE_CUT_S)
        if len(times_s) == 0:
            return [first_cut]
        return [first_cut, replace(second_cut, start=selector.select_cut_point(times_s, ideal_s))]
    if first_cut.reason == "pause":
        ideal_s = second_cut.start - MIN_SHOT_DURATION_S
        times_s = context.grid.get_times(first_cut.start + MIN_SNAPPED_PAUSE_CUT_S, ideal_s)
        if len(times_s) == 0:
            return [second_cut]
        return [replace(first_cut, end=selector.select_cut_point(times_s, ideal_s)), second_cut]
    return [first_cut, second_cut]
