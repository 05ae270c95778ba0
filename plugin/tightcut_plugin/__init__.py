"""The plugins for Resolve, Premiere and OpenTimelineIO."""
