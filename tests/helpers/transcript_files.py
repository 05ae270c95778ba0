"""Sample subtitles, and views of a transcript for the tests of the transcript readers."""

SAMPLE_SRT = (
    "1\n00:00:01,000 --> 00:00:02,000\nHello there,\nfriend.\n\n2\n0:00:03,0 --> 0:00:04,0\n42\n"
)


def make_srt(*captions):
    """Return an SRT file that shows each of `captions` for one second, starting at 0."""
    return "".join(
        f"{index + 1}\n00:00:{index:02},000 --> 00:00:{index + 1:02},000\n{caption}\n\n"
        for index, caption in enumerate(captions)
    )


def get_timed_texts(transcript):
    """Return the text, start and end of each word of `transcript`."""
    return [(word.text, word.start, word.end) for word in transcript.words]


def get_full_text(transcript):
    """Return the words of `transcript`, separated by spaces."""
    return " ".join(word.text for word in transcript.words)
