-- tightcut for DaVinci Resolve: Workspace > Scripts > tightcut.
-- Tightens the clips that are selected in the Media Pool, or else the current timeline, into a new
-- timeline. This is Lua 5.1. It opens no windows, because those need Resolve Studio.

-- `tightcut plugin install resolve` replaces this with the command and paths of the installation.
local INSTALLATION = nil

local NTSC_RATE_DIVISOR = 1.001
local RATE_TOLERANCE = 0.005 -- Resolve displays a frame rate with two or three decimals.
local TIME_TOLERANCE_S = 1e-6

local FRAME_RATE_KEY = "timelineFrameRate"
local WIDTH_KEY = "timelineResolutionWidth"
local HEIGHT_KEY = "timelineResolutionHeight"

local project = resolve:GetProjectManager():GetCurrentProject()
local media_pool = project:GetMediaPool()

--- Raises `message` without a file name and line number.
local function raise_error(message)
  error(message, 0)
end

--- Shows `text` to the user.
local function report_message(text)
  local message = "tightcut: " .. text
  if print then
    print(message)
  end
  -- The Console is usually closed, and the free edition cannot print, but a bin's name is visible.
  media_pool:AddSubFolder(media_pool:GetRootFolder(), message)
end

local function round(number)
  return math.floor(number + 0.5)
end

--- Returns the exact frame rate for `rate_setting`, such as 25, "23.976" or "29.97 DF".
local function parse_frame_rate(rate_setting)
  local frame_rate = tonumber(tostring(rate_setting):match("[%d.]+") or "")
  if not frame_rate or frame_rate <= 0 then
    raise_error("Resolve gives no frame rate for this clip.")
  end
  local ntsc_rate = round(frame_rate) / NTSC_RATE_DIVISOR
  if math.abs(frame_rate - ntsc_rate) < RATE_TOLERANCE then
    return ntsc_rate
  end
  return frame_rate
end

--- Returns the file of the Media Pool item `clip`, or "" if it has none, as a timeline does.
local function get_clip_path(clip)
  local properties = clip:GetClipProperty() or {}
  return properties["File Path"] or ""
end

-- Getting a result from tightcut ------------------------------------------------------------

--- Runs `chunk` without access to any global, and returns its table or raises its error.
local function evaluate_result(chunk)
  if setfenv then
    setfenv(chunk, {})
  end
  local result = chunk()
  if result.error then
    raise_error(result.error)
  end
  return result
end

--- Runs tightcut on the file `path`, prints its progress, and returns its result table.
local function run_tightcut(path)
  -- No shell or code page can alter hexadecimal digits.
  local encoded_path = path:gsub(".", function(character)
    return ("%02x"):format(character:byte())
  end)
  local command = INSTALLATION.command .. " " .. encoded_path .. " 2>&1"
  if INSTALLATION.is_windows then
    command = '"' .. command .. '"' -- cmd removes one pair of quotes from around a command.
  end

  local pipe = io.popen(command)
  local result_line = nil
  local last_message = "it printed nothing"
  for line in pipe:lines() do
    if line:match("^return {") then
      result_line = line
    else
      print(line)
      last_message = line
    end
  end
  pipe:close()
  if not result_line then
    raise_error("It did not run (" .. last_message .. "). Run: tightcut plugin install resolve")
  end
  return evaluate_result(assert(loadstring(result_line)))
end

--- Returns the result table that `tightcut plugin resolve FILE` stored.
local function load_stored_result()
  local chunk = loadfile(INSTALLATION.result_path)
  if not chunk then
    raise_error("First run this in a terminal: tightcut plugin resolve FILE")
  end
  return evaluate_result(chunk)
end

-- Creating the timeline ---------------------------------------------------------------------

--- Returns `base_name`, followed by a number if the project has a timeline of that name.
local function get_unique_timeline_name(base_name)
  local existing_names = {}
  for index = 1, project:GetTimelineCount() do
    existing_names[project:GetTimelineByIndex(index):GetName()] = true
  end
  local name = base_name
  local number = 1
  while existing_names[name] do
    number = number + 1
    name = base_name .. " " .. number
  end
  return name
end

--- Returns the clip of the file `path` in `bin` or in a bin inside it, or nil.
local function find_clip(bin, path)
  for _, clip in ipairs(bin:GetClipList() or {}) do
    if get_clip_path(clip) == path then
      return clip
    end
  end
  for _, child_bin in ipairs(bin:GetSubFolderList() or {}) do
    local clip = find_clip(child_bin, path)
    if clip then
      return clip
    end
  end
end

--- Returns the Media Pool clip of the file `path`, which is imported if necessary.
local function find_or_import_clip(path)
  local clip = find_clip(media_pool:GetRootFolder(), path)
  if clip then
    return clip
  end
  local imported_clips = media_pool:ImportMedia({ path }) or {}
  if not imported_clips[1] then
    raise_error("Resolve cannot import " .. path)
  end
  return imported_clips[1]
end

--- Gives `timeline` the project's color settings again, which custom settings reset.
local function restore_color_settings(timeline, project_settings)
  -- The mode decides which of the others can be set.
  local keys = { "colorScienceMode" }
  for key in pairs(project_settings) do
    if key:find("[Cc]olor") or key:find("DRT") or key:find("Luminance") or key:find("^hdr") then
      table.insert(keys, key)
    end
  end
  for _, key in ipairs(keys) do
    local value = project_settings[key]
    if value and timeline:GetSetting(key) ~= value then
      timeline:SetSetting(key, value)
    end
  end
end

--- Gives `timeline` the size of `result`, if that has one, and the frame rate `rate_setting`.
--- Only an empty timeline can change its rate. One that has both keeps following the project.
local function apply_video_format(timeline, result, rate_setting)
  local changes = {}
  if parse_frame_rate(timeline:GetSetting(FRAME_RATE_KEY)) ~= parse_frame_rate(rate_setting) then
    changes[FRAME_RATE_KEY] = tostring(rate_setting)
  end
  for key, value in pairs({ [WIDTH_KEY] = result.width, [HEIGHT_KEY] = result.height }) do
    if tostring(timeline:GetSetting(key)) ~= tostring(value) then
      changes[key] = tostring(value)
    end
  end
  if next(changes) == nil then
    return
  end
  local project_settings = timeline:GetSetting() or {}
  timeline:SetSetting("useCustomSettings", "1")
  for key, value in pairs(changes) do
    timeline:SetSetting(key, value)
  end
  restore_color_settings(timeline, project_settings)
end

--- Returns the frame rate setting for a timeline of `result`, which plays `clip`.
local function get_rate_setting(result, clip)
  -- An audio file has no rate but the one that Resolve gave it.
  return result.frame_rate or clip:GetClipProperty()["FPS"]
end

--- Returns the kept spans of `result` in frames at `frame_rate`, each with its output time.
local function compute_segments(result, frame_rate)
  local segments = {}
  local output_start_s = 0
  for index, start_s in ipairs(result.starts) do
    local end_s = result.ends[index]
    local segment = {
      start_frame = round(start_s * frame_rate),
      stop_frame = round(end_s * frame_rate),
      output_start_s = output_start_s,
    }
    if segment.stop_frame > segment.start_frame then
      table.insert(segments, segment)
    end
    output_start_s = output_start_s + end_s - start_s
  end
  return segments
end

--- Creates a timeline with the `segments` of `clip`, and returns it and its items.
--- `is_end_inclusive` is whether this version of Resolve includes `endFrame` in an item.
local function assemble_timeline(result, clip, segments, is_end_inclusive)
  local timeline = media_pool:CreateEmptyTimeline(get_unique_timeline_name(result.name))
  -- Resolve appends to the current timeline, which must not be the user's.
  if not (timeline and project:SetCurrentTimeline(timeline)) then
    raise_error("Resolve did not make a new timeline.")
  end
  apply_video_format(timeline, result, get_rate_setting(result, clip))
  local clip_infos = {}
  for index, segment in ipairs(segments) do
    local end_frame = segment.stop_frame
    if is_end_inclusive then
      end_frame = end_frame - 1
    end
    clip_infos[index] = {
      mediaPoolItem = clip,
      startFrame = segment.start_frame,
      endFrame = end_frame,
    }
  end
  media_pool:AppendToTimeline(clip_infos)
  return timeline, timeline:GetItemListInTrack(result.track, 1) or {}
end

--- Returns whether any of the timeline's `items` is a frame longer than its one of `segments`.
local function has_overlong_item(items, segments, timeline_rate, clip_rate)
  for index, item in ipairs(items) do
    local segment = segments[index]
    local expected_duration = (segment.stop_frame - segment.start_frame) * timeline_rate / clip_rate
    if item:GetDuration() > expected_duration + 0.999 then
      return true
    end
  end
  return false
end

--- Adds `markers` to `timeline`. `convert_to_frame` maps an output time in seconds to a frame.
local function add_markers(timeline, markers, convert_to_frame)
  for _, marker in ipairs(markers) do
    local time_s = marker[1]
    local color = marker[2]
    local name = marker[3]
    local note = marker[4]
    -- Resolve rejects a marker on a frame that has one, as after an import that included it.
    timeline:AddMarker(convert_to_frame(time_s), color, name, note, 1)
  end
end

--- Creates the timeline for `result` from parts of the Media Pool item `clip`.
local function create_timeline_from_clip(result, clip)
  local clip_rate = parse_frame_rate(clip:GetClipProperty()["FPS"])
  local segments = compute_segments(result, clip_rate)
  local timeline, items = assemble_timeline(result, clip, segments, false)
  local timeline_rate = parse_frame_rate(timeline:GetSetting(FRAME_RATE_KEY))
  if has_overlong_item(items, segments, timeline_rate, clip_rate) then
    media_pool:DeleteTimelines({ timeline })
    timeline, items = assemble_timeline(result, clip, segments, true)
  end
  if #items ~= #segments then
    media_pool:DeleteTimelines({ timeline })
    local message = "Resolve placed %d of %d parts. Import an .otio instead."
    raise_error(message:format(#items, #segments))
  end
  local rate_setting = get_rate_setting(result, clip)
  if timeline_rate ~= parse_frame_rate(rate_setting) then
    local message = "Resolve refused %s fps, so each part may lose a frame. Import an .otio instead."
    report_message(message:format(rate_setting))
  end

  -- Resolve rounds the duration of each item, so a marker is positioned within its own item.
  local index = 1
  add_markers(timeline, result.markers, function(time_s)
    while segments[index + 1] and segments[index + 1].output_start_s <= time_s + TIME_TOLERANCE_S do
      index = index + 1
    end
    local item = items[index]
    local offset_frames = round((time_s - segments[index].output_start_s) * timeline_rate)
    offset_frames = math.max(0, math.min(offset_frames, item:GetDuration() - 1))
    return item:GetStart() - timeline:GetStartFrame() + offset_frames
  end)
end

--- Imports the timeline file that `result` names.
local function import_timeline(result)
  local timeline = media_pool:ImportTimelineFromFile(result.timeline, {
    timelineName = get_unique_timeline_name(result.name),
    importSourceClips = true,
    sourceClipsPath = result.folder,
  })
  if not timeline then
    raise_error("Resolve did not import " .. result.timeline)
  end
  project:SetCurrentTimeline(timeline)
  local rate_setting = timeline:GetSetting(FRAME_RATE_KEY)
  apply_video_format(timeline, result, rate_setting) -- An .otio has a rate, but no size.
  local frame_rate = parse_frame_rate(rate_setting)
  add_markers(timeline, result.markers, function(time_s)
    return round(time_s * frame_rate)
  end)
end

--- Creates the timeline for `result`. `clip` is the Media Pool item of its media, if it is known.
local function create_timeline(result, clip)
  if result.timeline then
    import_timeline(result)
  else
    create_timeline_from_clip(result, clip or find_or_import_clip(result.media))
  end
end

-- The menu entry ----------------------------------------------------------------------------

--- Returns the selected Media Pool items that have a file.
local function get_selected_clips()
  local clips = {}
  for _, clip in ipairs(media_pool:GetSelectedClips() or {}) do
    if get_clip_path(clip) ~= "" then
      table.insert(clips, clip)
    end
  end
  return clips
end

local function tighten_current_timeline()
  local timeline = project:GetCurrentTimeline()
  if not timeline then
    raise_error("Select a clip in the Media Pool, or open a timeline.")
  end
  if not timeline:Export(INSTALLATION.export_path, resolve.EXPORT_OTIO, resolve.EXPORT_NONE) then
    raise_error("Resolve did not export the timeline. That needs version 18.5 or later.")
  end
  local result = run_tightcut(INSTALLATION.export_path)
  result.name = timeline:GetName() .. " (tight)"
  result.width = timeline:GetSetting(WIDTH_KEY)
  result.height = timeline:GetSetting(HEIGHT_KEY)
  create_timeline(result)
end

local function main()
  if not INSTALLATION then
    raise_error("Install this script with: tightcut plugin install resolve")
  end
  -- The App Store's editions cannot start tightcut, and since version 21.1 no free edition can.
  if not (INSTALLATION.command and io and io.popen) then
    create_timeline(load_stored_result())
    return
  end
  local clips = get_selected_clips()
  if #clips == 0 then
    tighten_current_timeline()
  end
  for _, clip in ipairs(clips) do
    create_timeline(run_tightcut(get_clip_path(clip)), clip)
  end
end

local has_succeeded, error_value = pcall(main)
if not has_succeeded then
  report_message(tostring(error_value))
end
