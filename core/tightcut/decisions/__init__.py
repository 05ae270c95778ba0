"""The user's changes to a plan, and how they survive a new run.

`plan_editor` turns editing operations into decisions, which `recorder` stores and applies. `layout`
handles the changes that are not decisions, and `undo` reverts both kinds. On a new run, `discovery`
finds the earlier plans of its files through `plan_index`, `versions` sets aside the separate edits,
`timeline_mapping` and `transfer` convert the times of other joins, and `merge` applies them all.
"""
