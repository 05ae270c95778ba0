-- A stub of Resolve's scripting API. It has only the calls that Blackmagic documents, rejects any
-- other, and reproduces the quirks that users of the real program report.

local options = ...
local state = { timelines = {}, bin_names = {}, clips = {}, selected_clips = {}, violations = {} }
local TIMELINE_START_FRAME = 86400

--- Records and raises `message` unless `condition` holds. The script may catch the error.
local function check(condition, message)
  if not condition then
    table.insert(state.violations, message)
    error(message, 2)
  end
end

--- Returns an API object of the class `class_name` that has only `members`.
local function create_object(class_name, members)
  local self = {}
  return setmetatable(self, {
    __index = function(_, name)
      local member = members[name]
      check(member ~= nil, class_name .. " has no " .. tostring(name))
      if type(member) ~= "function" then
        return member
      end
      return function(receiver, ...)
        check(receiver == self, name .. " needs a colon")
        return member(...)
      end
    end,
  })
end

--- Checks that `values` has no key outside the space-separated `allowed_keys`.
local function check_keys(values, allowed_keys)
  for key in pairs(values) do
    check(allowed_keys:find("%f[%w]" .. key .. "%f[%W]"), "unexpected key " .. key)
  end
end

local function is_frame_index(number)
  return type(number) == "number" and number == math.floor(number) and number >= 0
end

--- Returns the exact frame rate for `rate_setting`. A fractional rate is an NTSC rate.
local function parse_frame_rate(rate_setting)
  local frame_rate = tonumber(tostring(rate_setting):match("[%d.]+"))
  if frame_rate == math.floor(frame_rate) then
    return frame_rate
  end
  return math.ceil(frame_rate) / 1.001
end

local records = {} -- The state behind each clip and timeline object.

function state.add_clip(path, rate_setting, frame_count, track_kind)
  local clip = create_object("MediaPoolItem", {
    GetClipProperty = function()
      return { ["File Path"] = path, FPS = rate_setting, Frames = tostring(frame_count) }
    end,
  })
  records[clip] = {
    frame_rate = parse_frame_rate(rate_setting),
    frame_count = frame_count,
    track_kind = track_kind,
  }
  table.insert(state.clips, clip)
  return clip
end

--- Returns the record of a new timeline, or nil if `name` is taken.
--- The script must not change a timeline that `is_original`.
function state.add_timeline(name, is_original)
  for _, other in ipairs(state.timelines) do
    if other.name == name then
      return nil
    end
  end
  local record = {
    name = name,
    is_original = is_original,
    items = {},
    markers = {},
    marker_colors = {},
    frame_count = 0,
    settings = {
      useCustomSettings = "0",
      timelineFrameRate = options.frame_rate,
      timelineResolutionWidth = "1920",
      timelineResolutionHeight = "1080",
      colorScienceMode = "acescct",
    },
  }
  record.object = create_object("Timeline", {
    GetName = function()
      return name
    end,
    GetStartFrame = function()
      return TIMELINE_START_FRAME
    end,
    GetSetting = function(setting)
      if setting then
        check(record.settings[setting], "unknown setting")
        return record.settings[setting]
      end
      local snapshot = {}
      for key, value in pairs(record.settings) do
        snapshot[key] = value
      end
      return snapshot
    end,
    SetSetting = function(setting, value)
      check(not is_original, "the original was changed")
      check(record.settings[setting] and type(value) == "string", "bad setting")
      local is_rate_locked = options.refuses_frame_rate or record.items[1] or record.imported_path
      if setting == "useCustomSettings" then
        record.settings.colorScienceMode = "davinciYRGB"
      elseif record.settings.useCustomSettings ~= "1" then
        return false
      elseif setting == "timelineFrameRate" and is_rate_locked then
        return false
      end
      record.settings[setting] = value
      return true
    end,
    GetItemListInTrack = function(kind, index)
      check((kind == "video" or kind == "audio") and index == 1, "tracks count from 1")
      local items = {}
      for _, item in ipairs(record.items) do
        if kind == "audio" or item.track_kind == "video" then
          table.insert(items, item.object)
        end
      end
      return items
    end,
    AddMarker = function(frame, color, title, note, duration)
      check(not is_original, "the original was changed")
      check(is_frame_index(frame) and (record.imported_path or frame < record.frame_count), "marker off the timeline")
      check(("Red Blue Yellow Cyan Green"):find(color), "unknown color")
      check(type(title) == "string" and type(note) == "string" and duration >= 1, "bad marker")
      if record.markers[frame] then
        return false
      end
      record.markers[frame] = note
      record.marker_colors[frame] = color
      return true
    end,
    Export = function(path, kind, subtype)
      check(kind == 15 and subtype == 0, "unknown export type")
      return options.export(path)
    end,
  })
  records[record.object] = record
  table.insert(state.timelines, record)
  return record
end

local function append_item(timeline, info)
  check_keys(info, "mediaPoolItem startFrame endFrame")
  check(is_frame_index(info.startFrame) and is_frame_index(info.endFrame), "frames must be whole")
  local clip = records[info.mediaPoolItem]
  local stop_frame = info.endFrame
  if options.is_end_inclusive then
    stop_frame = stop_frame + 1
  end
  stop_frame = math.min(stop_frame, clip.frame_count)
  -- Mixed rates round down, and an append can fail without an error.
  local timeline_rate = parse_frame_rate(timeline.settings.timelineFrameRate)
  local duration = math.floor((stop_frame - info.startFrame) * timeline_rate / clip.frame_rate + 1e-6)
  if duration < 1 or (options.drops_items and #timeline.items == 1) then
    return
  end
  local output_frame = timeline.frame_count
  local item = create_object("TimelineItem", {
    GetStart = function()
      return TIMELINE_START_FRAME + output_frame
    end,
    GetDuration = function()
      return duration
    end,
  })
  table.insert(timeline.items, {
    start_frame = info.startFrame,
    stop_frame = stop_frame,
    track_kind = clip.track_kind,
    object = item,
  })
  timeline.frame_count = output_frame + duration
end

local function create_bin(clips, child_bins)
  return create_object("Folder", {
    GetClipList = function()
      return clips
    end,
    GetSubFolderList = function()
      return child_bins
    end,
  })
end

local root_bin = create_bin({}, { create_bin(state.clips, {}) })

local media_pool = create_object("MediaPool", {
  GetRootFolder = function()
    return root_bin
  end,
  AddSubFolder = function(parent, name)
    check(parent == root_bin, "not a folder")
    table.insert(state.bin_names, name)
  end,
  GetSelectedClips = function()
    return state.selected_clips[1] and state.selected_clips or nil
  end,
  ImportMedia = function(paths)
    return { state.add_clip(paths[1], "25", 150, "video") }
  end,
  CreateEmptyTimeline = function(name)
    local record = state.add_timeline(name) -- It does not become the current one.
    return record and record.object
  end,
  AppendToTimeline = function(infos)
    check(not state.current_timeline.is_original, "the original was changed")
    for _, info in ipairs(infos) do
      append_item(state.current_timeline, info)
    end
    return {}
  end,
  ImportTimelineFromFile = function(path, import_options)
    check_keys(import_options, "timelineName importSourceClips sourceClipsPath")
    check(import_options.importSourceClips == true, "the clips would not be imported")
    check(import_options.sourceClipsPath, "the clips would be offline")
    local record = state.add_timeline(import_options.timelineName)
    if record then
      record.imported_path = path
      return record.object
    end
  end,
  DeleteTimelines = function(timelines)
    check(records[timelines[1]] == state.timelines[#state.timelines], "not the script's timeline")
    check(not table.remove(state.timelines).is_original, "the original was deleted")
    return true
  end,
})

local project = create_object("Project", {
  GetMediaPool = function()
    return media_pool
  end,
  GetTimelineCount = function()
    return #state.timelines
  end,
  GetTimelineByIndex = function(index)
    return state.timelines[index].object
  end,
  GetCurrentTimeline = function()
    return state.current_timeline and state.current_timeline.object
  end,
  SetCurrentTimeline = function(timeline)
    state.current_timeline = records[timeline]
    return true
  end,
})

resolve = create_object("Resolve", {
  EXPORT_OTIO = 15,
  EXPORT_NONE = 0,
  GetProjectManager = function()
    return create_object("ProjectManager", {
      GetCurrentProject = function()
        return project
      end,
    })
  end,
})

if options.is_free_edition then -- Its sandbox since version 21.1.
  os = { getenv = os.getenv }
  for _, name in ipairs({ "io", "require", "package", "ffi", "print" }) do
    _G[name] = nil
  end
end
return state
