"""The immutable values that pass between the stages, and the plan's file format.

In the order of the pipeline:

- `footage.Footage` lists the source files and their positions on the timeline.
- `transcript.Transcript` holds the spoken words with their times.
- `edit.TranscriptEdit` says which of those words to delete, by index.
- `plan.Plan` says which spans of time to remove. `plan_file` stores it as JSON.
- `time_map.TimeMap` converts between the plan's times and the output's.

Times are in seconds unless a name says otherwise. "Source time" is a position on the uncut
timeline, which is what a plan stores. "Output time" is a position in the edited result.
"""
