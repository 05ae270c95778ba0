"""Reads the sequences of editing programs, and writes a plan's cuts back as timelines.

In memory a timeline is an OpenTimelineIO (OTIO) timeline in DaVinci Resolve's dialect, whatever
file format it comes from or goes to. Data flows in two directions:

    file -> read -> Footage, which the plan stores
    Composition -> source_builder -> SourceTimeline -> cut -> CutTimeline -> formats or flatten

Reading:
    read: `read_sequence` parses a file with a reader from `formats`, and returns its `Footage`.
    conform: Locates the media of each clip, and converts its metadata to Resolve's dialect.
    sequence_flags: Finds the spans that must not be cut, such as transitions and cutaways.

Writing:
    source_timeline: `SourceTimeline` and `SourceItem`, the timeline before any cut, in frames.
    source_builder: Builds that timeline from the footage of a recording or of a sequence.
    cut: `CutTimeline.from_composition` splits each `SourceItem` into the `CutItem`s that remain.
        Every writer starts from this value, so all formats agree to the frame.
    room_tone: Finds the frames whose audio plays in place of a muted span.
    chapters: Finds the chapters among the sequence's markers, for timelines and renders.
    markers: Moves the sequence's markers, and adds markers for chapters, cuts and flags.
    stored_markers: Masks removed words in the markers of the sequence's clips and tracks.
    crossfades: Adds audio crossfades at edit points, for the formats that have transitions.
    validation: Removes and reports what a format cannot represent, and lists what cannot be
        rendered.
    formats: The reader and the writer of each file format.
    flatten: Converts a `CutTimeline` to the video clips and audio tracks of a render.

Both directions use:
    model: The metadata keys of Resolve's dialect, and functions that access OTIO objects.
    sources: `SourceFile`, a media file with its frame rate and timecode, and file URLs.
    timecode: Frame rates and SMPTE timecode.
    errors: Reports a malformed sequence as one error.
"""
