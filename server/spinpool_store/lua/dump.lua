-- A backup's entries for the first of these keys, as they were when it began. `source` is `live`, or names copies
-- that copy_on_write.lua has made. Returns them, how many keys are done, and the cursor into the next.
local MOST_BYTES, MOST_ITEMS = PIECE_BYTES, 1000
local source, cursor, call = ARGV[1], ARGV[2], unwatched.call
local SCANS = {hash = 'HSCAN', set = 'SSCAN', zset = 'ZSCAN'}

local function read(place, kind)
  if SCANS[kind] then return unpack(call(SCANS[kind], place, cursor, 'COUNT', MOST_ITEMS)) end
  local at = tonumber(cursor)
  if kind == 'string' then
    local text = call('GETRANGE', place, at, at + MOST_BYTES - 1)
    return at + #text < call('STRLEN', place) and tostring(at + #text) or '0', {text}
  end
  local items, bytes, length = {}, 0, call('LLEN', place)
  while at < length and #items < MOST_ITEMS and bytes < MOST_BYTES do
    items[#items + 1] = call('LINDEX', place, at)
    at, bytes = at + 1, bytes + #items[#items]
  end
  return at < length and tostring(at) or '0', items
end

local function untouched(name, scored)
  local kept = {}
  for i = 1, #scored, 2 do
    if not is_touched(member_name(name, scored[i])) then kept[#kept + 1], kept[#kept + 2] = scored[i], scored[i + 1] end
  end
  return kept
end

local entries, bytes, done = {}, 0, 0
repeat
  local name = ARGV[done + 3]
  local place = source == 'live' and name or BACKUP .. source .. ':' .. name
  local is_wanted = source ~= 'live' or (is_backed_up(name) and not is_touched(name))
  local kind = is_wanted and call('TYPE', place).ok or 'none'
  local goes_on, items = cursor ~= '0' or source == 'scores', {}
  if kind == 'none' then cursor = '0' else cursor, items = read(place, kind) end
  if kind == 'zset' and source ~= 'scores' then items = untouched(name, items) end
  if #items > 0 then
    entries[#entries + 1] = {name, goes_on and 'more ' .. kind or kind, call('PTTL', place), kind == 'string' and items[1] or items}
    for i = 1, #items do bytes = bytes + #items[i] end
  end
  if cursor == '0' then done = done + 1 end
until cursor ~= '0' or done + 2 == #ARGV or bytes >= MOST_BYTES
return {entries, done, cursor}
