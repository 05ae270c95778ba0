"""The tags, chapters, covers and attachments of a render.

Only what an allow-list names is copied from a source. Start at `contents.py`.
"""
