/**
 * @file The types of the JSON that the pages exchange with the server. No page loads this file.
 *
 * Each type mirrors the Python struct of the same name, whose docstring describes the fields.
 * Times are in seconds of the source unless their name says `output`.
 */

// Plans: tightcut/export/html/view.py

/**
 * @typedef {{ start: number, end: number }} Span
 * @typedef {Span & { reason: string }} Cut
 * @typedef {Cut & { fill: "room_tone", room_tone: Span | null }} MutedSpan
 * @typedef {Span & { kind: string, note: string }} Flag
 * @typedef {Span & { text: string, speaker_index?: number, is_unspaced?: boolean }} WordView
 * @typedef {Span & { output_start_s: number, speed: number }} SegmentView
 * @typedef {[startIndex: number, stopIndex: number]} WordRange The stop index is exclusive.
 * @typedef {"start" | "end"} Edge
 */

/**
 * @typedef {object} PlanView
 * @property {string | null} language
 * @property {number} duration_s
 * @property {number} frame_duration_s
 * @property {number} peak_rate_hz
 * @property {WordView[]} words
 * @property {number[]} paragraph_start_indices
 * @property {Flag[]} flags
 * @property {string[]} notes
 * @property {Cut[]} automatic_pause_cuts
 * @property {string[]} automatic_cut_reasons
 * @property {string[]} suggested_cut_flag_kinds
 * @property {number} min_chapter_count
 * @property {number} min_chapter_duration_s
 */

/**
 * @typedef {object} ChapterView
 * @property {number} start
 * @property {string} title
 * @property {number} word_index
 * @property {number} output_start_s
 * @property {boolean} is_long_enough
 */

/**
 * @typedef {object} EditView
 * @property {Cut[]} cuts
 * @property {MutedSpan[]} muted_spans
 * @property {Span[]} joins
 * @property {SegmentView[]} segments
 * @property {number} output_duration_s
 * @property {Record<number, string>} spellings
 * @property {number[]} resolved_flag_indices
 * @property {string[]} disabled_cut_reasons
 * @property {string[]} speakers
 * @property {WordRange[]} play_word_ranges
 * @property {ChapterView[]} chapters
 */

/**
 * @typedef {object} MediaView
 * @property {boolean} is_source_playable
 * @property {number | null} offset_s
 * @property {boolean} has_video
 * @property {string | null} error_message
 */

// Embedded page data: tightcut/export/html/page.py and the routes in tightcut/review/

/**
 * @typedef {object} PlanPageData
 * @property {string} title
 * @property {PlanView} plan
 * @property {EditView} edit
 * @property {MediaView} media
 * @property {string | null} source_url
 */

/**
 * @typedef {PlanPageData & {
 *   is_editable: true,
 *   edition_token: string,
 *   history: HistoryState,
 *   export_options: ExportOptions,
 *   start_page_url: string | null,
 * }} ReviewPageData
 */

/**
 * The waveform and the audio are encoded as Base64.
 * @typedef {PlanPageData & {
 *   is_editable: false,
 *   waveform_peaks: string,
 *   encoded_audio: string,
 * }} ReportPageData
 */

/**
 * @typedef {object} StartPageData
 * @property {string} title
 * @property {string} style
 * @property {boolean} should_find_chapters
 * @property {boolean} is_offline
 * @property {ChatStatus} chat
 * @property {RecentPlan[]} recent_plans
 * @property {string} initial_directory
 */

// Review sessions: tightcut/service/{session,document,takes,exports}.py

/**
 * @typedef {object} HistoryState
 * @property {number} revision
 * @property {boolean} can_undo
 * @property {boolean} can_redo
 * @property {boolean} has_overwritten_changes
 */

/**
 * @typedef {{ edition_token: string, revision: number }} PlanRevision
 * @typedef {{ edit: EditView, history: HistoryState }} EditState
 * @typedef {EditState & { is_changed: boolean }} ChangeResult
 * @typedef {{ word_range: WordRange, is_exact: boolean }} SearchResult
 * @typedef {{ word_range: WordRange, disfluency_indices: number[], is_unfinished: boolean }} Take
 * @typedef {Take[]} TakeGroup
 * @typedef {"resolve" | "premiere" | "kdenlive"} EditorName
 * @typedef {{ label: string, suffix: string, editor: EditorName | null }} ExportFormat
 * @typedef {{ file_name: string, is_stale: boolean, job: JobStatus<null> }} ExportStatus
 */

/**
 * @typedef {object} ExportOptions
 * @property {ExportFormat[]} formats
 * @property {string[]} supported_suffixes
 * @property {string} default_stem
 * @property {string} output_directory
 */

/**
 * @typedef {object} ExportRequest
 * @property {string} file_name
 * @property {EditorName | null} editor
 * @property {boolean} should_overwrite
 */

// Changes: tightcut/service/changes.py

/**
 * @typedef {"cut" | "restore" | "shorten_pause"} RangeAction
 * @typedef {(
 *   | { action: RangeAction, word_range: WordRange }
 *   | { action: RangeAction, start_s: number, end_s: number }
 *   | { action: "toggle_cuts", reason: string, should_cut: boolean }
 *   | { action: "move_cut_edge", cut_time_s: number, edge: Edge, target_time_s: number }
 *   | { action: "respell", word_range: WordRange, text: string }
 *   | { action: "replace_phrase", phrase: string, text: string, match_word_index: number | null }
 *   | {
 *       action: "keep_take",
 *       word_range: WordRange,
 *       disfluency_indices: number[],
 *       other_word_ranges: WordRange[],
 *     }
 *   | { action: "resolve_flags", flag_indices: number[], should_cut: boolean }
 *   | { action: "reorder", word_range?: WordRange, before_word_index?: number }
 *   | { action: "rename_speaker", old_name: string, new_name: string }
 *   | { action: "set_chapter", start_s: number, title: string, is_new?: boolean }
 *   | { action: "undo", revision?: number | null, should_skip_redo?: boolean }
 *   | { action: "redo" }
 *   | { action: "recover_changes", should_restore: boolean }
 * )} Change
 */

// Jobs and errors: tightcut/service/jobs.py and tightcut/review/web.py

/**
 * @typedef {{ code: string, message: string, hint: string, existing_path?: string }} ErrorInfo
 * @typedef {{ stage_titles: string[], completed_fraction: number, messages: string[] }} JobProgress
 * @typedef {{ job: JobStatus<null> }} ProxyResponse
 */

/**
 * @template Result
 * @typedef {object} JobStatus
 * @property {"running" | "succeeded" | "failed" | "cancelled"} state
 * @property {JobProgress} progress
 * @property {Result | null} result
 * @property {ErrorInfo | null} error
 */

// The start page: tightcut/service/{workspace,preferences}.py and review/start/file_browser.py

/**
 * @typedef {{ is_ready: boolean, model: string, host: string }} ChatStatus
 * @typedef {{ recording_name: string, job: JobStatus<string> }} EditJobStatus
 */

/**
 * @typedef {object} RecentPlan
 * @property {string} recording_name
 * @property {string} path
 * @property {string} directory
 * @property {number} modified_at
 */

/**
 * @typedef {object} EditForm
 * @property {string[]} media_paths
 * @property {string[]} sync_paths
 * @property {string} style
 * @property {string} speakers
 * @property {boolean} should_find_chapters
 * @property {boolean} is_offline
 * @property {boolean} should_overwrite
 */

/**
 * A `DirectoryEntry` that is a file.
 * @typedef {object} FileEntry
 * @property {string} name
 * @property {string} path
 * @property {"plan" | "timeline" | "recording"} kind
 * @property {number} size_bytes
 * @property {number} modified_at
 */

/**
 * @typedef {{ name: string, path: string, kind: "directory" } | FileEntry} DirectoryEntry
 */

/**
 * @typedef {object} DirectoryListing
 * @property {string} directory
 * @property {string | null} parent_directory
 * @property {string} requested_path
 * @property {DirectoryEntry[]} entries
 * @property {DirectoryEntry[]} shortcuts
 */

// Routes: tightcut/review/routes.py and tightcut/review/start/routes.py

/**
 * The response of each GET route. `export` and `job` respond with null before the first job.
 * @typedef {{
 *   edit: EditState,
 *   export: ExportStatus | null,
 *   job: EditJobStatus | null,
 *   proxy: ProxyResponse,
 *   revision: PlanRevision,
 *   takes: TakeGroup[],
 * }} GetRoutes
 */

/**
 * The request body and the response of each POST route.
 * @typedef {Record<string, never>} EmptyBody
 * @typedef {{
 *   "api-key": { body: { api_key: string }, response: ChatStatus },
 *   directory: { body: { path: string }, response: DirectoryListing },
 *   edit: { body: { edition_token: string, change: Change }, response: ChangeResult },
 *   export: { body: ExportRequest, response: ExportStatus },
 *   "export/cancel": { body: EmptyBody, response: ExportStatus | null },
 *   glossary: { body: { text: string }, response: string },
 *   job: { body: EditForm, response: EditJobStatus },
 *   "job/cancel": { body: EmptyBody, response: EditJobStatus | null },
 *   open: { body: { path: string }, response: string },
 *   proxy: { body: EmptyBody, response: ProxyResponse },
 *   search: { body: { text: string }, response: SearchResult[] },
 * }} PostRoutes
 */

export {};
