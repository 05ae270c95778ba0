"""Measures whether fillers are recognized and cut in languages other than English.

    python -m benchmarks.languages [LANGUAGE...]

The talks are synthetic, and need espeak-ng and the `bench` extra. Each phrase and each filler is
synthesized alone and placed at a known time. A cut is clean if at most 50 ms of the filler remains,
and at most 50 ms of a phrase is removed.
"""

import io
import subprocess
import sys
import tempfile
import wave
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tightcut
from benchmarks.support.cut_scoring import CLEAN_CUT_TOLERANCE_S, compute_removed_duration
from benchmarks.support.wav import write_mono_wav
from tightcut.schema.spans import Span

SAMPLE_RATE_HZ = 22_050
INT16_SCALE = 2**15
FILLER_GAPS_S = (0, 0.03, 0.08, 0.15, 0.3)
SENTENCE_GAP_S = 0.5
MIN_AUDIBLE_AMPLITUDE = 0.01
PEAK_AMPLITUDE = 0.7
NOISE_RMS = 0.002
PHRASE_EDGE_S = 0.4  # The part of a phrase, next to a filler, that is checked for clipping.


class Talk(NamedTuple):
    """The script of a talk.

    Attributes:
        voice: The name of an eSpeak voice, or None for Open JTalk.
        fillers: The fillers to use in turn, separated by spaces.
        text: The sentences. Each has one "|", where a filler is inserted.
    """

    voice: str | None
    fillers: str
    text: str


class SentenceTimes(NamedTuple):
    """The spans of a `filler` and of the phrases around it, `first_phrase` and `second_phrase`."""

    first_phrase: Span
    filler: Span
    second_phrase: Span


TALKS = {
    "fr": Talk("fr-fr", "euh euh", """
        Aujourd'hui je vais vous montrer|comment réparer un vélo. Il faut d'abord|enlever la
        roue arrière. Ensuite on cherche|le petit trou dans la chambre. Je prends toujours|une
        bassine avec de l'eau. Quand vous voyez|des bulles, c'est gagné. Après on colle|la
        rustine bien au milieu. Il reste à gonfler|et à remonter la roue. La semaine
        prochaine|nous parlerons des freins."""),
    "es": Talk("es", "eh em", """
        Hoy os voy a enseñar|cómo arreglar una bicicleta. Primero tenemos que|quitar la rueda
        trasera. Después buscamos|el agujero en la cámara. Yo siempre utilizo|un cubo lleno de
        agua. Cuando aparecen|las burbujas, ya está. Luego pegamos|el parche en el centro. Solo
        nos queda|inflar y montar la rueda. La semana que viene|hablaremos de los frenos."""),
    "de": Talk("de", "äh ähm", """
        Heute zeige ich euch|wie man ein Fahrrad repariert. Zuerst müssen wir|das Hinterrad
        ausbauen. Danach suchen wir|das kleine Loch im Schlauch. Ich nehme dafür immer|einen
        Eimer mit Wasser. Wenn ihr dann|Blasen seht, ist es gefunden. Jetzt kleben wir|den
        Flicken in die Mitte. Am Ende wird|der Reifen aufgepumpt. Nächste Woche|sprechen wir
        über Bremsen."""),
    "pt": Talk("pt-br", "hã hum", """
        Hoje eu vou mostrar|como consertar uma bicicleta. Primeiro precisamos|tirar a roda
        traseira. Depois procuramos|o furo na câmara. Eu sempre uso|um balde cheio de água.
        Quando aparecem|as bolhas, está feito. Agora colamos|o remendo bem no meio. Só falta
        encher|e montar a roda. Na semana que vem|vamos falar dos freios."""),
    "zh": Talk("cmn-latn-pinyin", "e4 en4", """
        jin1 tian1 wo3 lai2 jiao1 da4 jia1|zen3 me5 xiu1 li3 zi4 xing2 che1. shou3 xian1 wo3
        men5 xu1 yao4|ba3 hou4 lun2 chai1 xia4 lai2. ran2 hou4 zhao3 dao4|lun2 tai1 shang4 de5
        xiao3 dong4. wo3 yi4 ban1 hui4 yong4|yi4 pen2 gan1 jing4 de5 shui3. ru2 guo3 ni3 kan4
        dao4|qi4 pao4 jiu4 zhao3 dao4 le5. xian4 zai4 wo3 men5|ba3 bu3 ding1 tie1 zai4 zhong1
        jian1. zui4 hou4 zhi3 yao4|da3 qi4 jiu4 ke3 yi3 le5. xia4 ge4 xing1 qi1|wo3 men5 zai4
        jiang3 sha1 che1."""),
    "ja": Talk(None, "えー えーと", """
        今日は皆さんに|自転車の直し方を紹介します.
        まず最初に|後ろの車輪を外します.
        それから|小さな穴を探します.
        私はいつも|水を入れたバケツを使います.
        泡が出てきたら|そこが穴の場所です.
        次にパッチを|真ん中に貼ります.
        最後に空気を|しっかり入れてください.
        来週は|ブレーキの話をします."""),
}  # fmt: skip


def report_language(language: str, directory: Path) -> None:
    """Synthesize the talk for `language` in `directory`, edit it, and print its scores."""
    path = directory / f"{language}.wav"
    sentences = write_talk(TALKS[language], path)
    plan = tightcut.edit(path, offline=True)
    counts = count_filler_outcomes(sentences, plan.removed_spans)
    print(
        f"{language:6}{plan.language:>10}{len(sentences):9}"
        f"{counts['cut']:5}{counts['clean']:7}{counts['clipped']:9}",
        flush=True,
    )


def count_filler_outcomes(sentences: Iterable[SentenceTimes], cuts: Sequence[Span]) -> Counter[str]:
    """Count the fillers of `sentences` that `cuts` remove by more than half, under the key "cut".

    The key "clean" counts the clean cuts, and "clipped" those that remove part of a phrase.
    """
    counts = Counter[str]()
    for first_phrase, filler, second_phrase in sentences:
        phrase_edges = (
            Span(first_phrase.end - PHRASE_EDGE_S, first_phrase.end),
            Span(second_phrase.start, second_phrase.start + PHRASE_EDGE_S),
        )
        clipped_s = max(compute_removed_duration(edge, cuts) for edge in phrase_edges)
        filler_duration_s = filler.end - filler.start
        removed_s = compute_removed_duration(filler, cuts)
        if removed_s > filler_duration_s / 2:
            counts["cut"] += 1
        if clipped_s > CLEAN_CUT_TOLERANCE_S:
            counts["clipped"] += 1
        elif filler_duration_s - removed_s <= CLEAN_CUT_TOLERANCE_S:
            counts["clean"] += 1
    return counts


def write_talk(talk: Talk, path: Path) -> list[SentenceTimes]:
    """Synthesize `talk` to the WAV file `path`, and return the times of each sentence."""
    rng = np.random.default_rng(0)
    blocks = [np.zeros(SAMPLE_RATE_HZ // 2)]

    def append_speech(text: str, gap_s: float, *, is_slow: bool = False) -> Span:
        start_s = sum(map(len, blocks)) / SAMPLE_RATE_HZ
        samples = synthesize_speech(text, talk.voice, is_slow=is_slow)
        blocks.append(samples)
        blocks.append(np.zeros(round(SAMPLE_RATE_HZ * gap_s)))
        return Span(start_s, start_s + len(samples) / SAMPLE_RATE_HZ)

    sentence_texts = " ".join(talk.text.split()).split(". ")
    sentences = []
    for sentence_text, filler_text in zip(sentence_texts, cycle(talk.fillers.split())):
        first_text, second_text = sentence_text.split("|")
        first_phrase = append_speech(f"{first_text},", rng.choice(FILLER_GAPS_S))
        filler = append_speech(filler_text, rng.choice(FILLER_GAPS_S), is_slow=True)
        second_phrase = append_speech(second_text, SENTENCE_GAP_S)
        sentences.append(SentenceTimes(first_phrase, filler, second_phrase))

    speech = np.concatenate(blocks)
    noise = rng.normal(0, NOISE_RMS, len(speech))
    samples = PEAK_AMPLITUDE * speech / np.abs(speech).max() + noise
    write_mono_wav(path, SAMPLE_RATE_HZ, [samples * INT16_SCALE])
    return sentences


def synthesize_speech(text: str, voice: str | None, *, is_slow: bool) -> np.ndarray:
    """Return `text` in `voice`, drawn out if `is_slow`, without the silence at both ends."""
    if voice:
        samples = synthesize_with_espeak(text, voice, words_per_minute=80 if is_slow else 155)
    else:
        samples = synthesize_with_open_jtalk(text, speed=0.8 if is_slow else 1)
    audible_indices = np.flatnonzero(np.abs(samples) > MIN_AUDIBLE_AMPLITUDE)
    return samples[audible_indices[0] : audible_indices[-1]]


def synthesize_with_espeak(text: str, voice: str, words_per_minute: int) -> np.ndarray:
    """Return the samples of `text` in the eSpeak `voice`, at `words_per_minute`."""
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(words_per_minute), text]
    wav_bytes = subprocess.run(command, check=True, capture_output=True).stdout
    with wave.open(io.BytesIO(wav_bytes)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / INT16_SCALE


def synthesize_with_open_jtalk(text: str, speed: float) -> np.ndarray:
    """Return the samples of the Japanese `text` at the relative `speed`, at SAMPLE_RATE_HZ."""
    import pyopenjtalk

    samples, source_rate_hz = pyopenjtalk.tts(text, speed=speed)
    spectrum = np.fft.rfft(samples / INT16_SCALE)
    sample_count = len(samples) * SAMPLE_RATE_HZ // source_rate_hz
    return np.fft.irfft(spectrum, sample_count) * SAMPLE_RATE_HZ / source_rate_hz


def main() -> None:
    """Score the languages that the command line names, or else all."""
    print("talk    detected  fillers  cut  clean  clipped")
    with tempfile.TemporaryDirectory() as directory:
        for language in sys.argv[1:] or TALKS:
            report_language(language, Path(directory))


if __name__ == "__main__":
    main()
