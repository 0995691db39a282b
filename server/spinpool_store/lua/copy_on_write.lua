-- While a backup runs, whatever a script is about to change is first set aside, so that the backup is of the moment
-- when it began. While a restore runs, scripts fail. Both work by standing in for `redis` in all that follows.
local unwatched = redis
local BACKUP = 'spinpool:backup:'

local function is_backed_up(name)
  local what = name:match('^spinpool:(%a+)')
  if not what then return name:match('^rq:job:') or name:match('^rq:queue') end
  local left_out = ' appendfsync backup doorbell idle nothing progress saved served spare staged upload uploaded uploads workers '
  return not left_out:find(' ' .. what .. ' ', 1, true)
end

-- `touched` has the keys, and the members of sorted sets, that have changed. Those that existed have a copy.
local function member_name(name, member) return name .. '\0' .. member end
local function is_touched(name) return unwatched.call('SISMEMBER', BACKUP .. 'touched', name) == 1 end

local function place_for(copies, name)
  local place = BACKUP .. copies .. ':' .. name
  if unwatched.call('EXISTS', place) == 0 then unwatched.call('RPUSH', BACKUP .. copies, name) end
  return place
end

local function set_aside(command, name, ...)
  if not is_backed_up(name) or is_touched(name) then return end
  if command == 'UNLINK' or command == 'DEL' or command == 'ZREM' then
    unwatched.call('DEL', 'spinpool:nothing') -- these must work when Redis is out of memory
  end
  if command == 'ZADD' or command == 'ZREM' then -- a set that has every job is too large to copy
    local words = {...}
    for i = #words, 1, command == 'ZADD' and -2 or -1 do
      local is_member = command == 'ZREM' or tonumber(words[i - 1])
      if is_member and unwatched.call('SADD', BACKUP .. 'touched', member_name(name, words[i])) == 1 then
        local score = unwatched.call('ZSCORE', name, words[i])
        if score then unwatched.call('ZADD', place_for('scores', name), score, words[i]) end
      end
    end
    return
  end
  unwatched.call('SADD', BACKUP .. 'touched', name)
  if unwatched.call('EXISTS', name) == 1 then
    unwatched.call(command == 'UNLINK' and 'RENAME' or 'COPY', name, place_for('keys', name))
  end
end

local function call_in_backup(command, ...)
  local reads = ' EXISTS GET GETRANGE HEXISTS HGET HGETALL HKEYS HMGET HSTRLEN HVALS INFO LINDEX LLEN LRANGE PUBLISH ' ..
    'SORT SORT_RO STRLEN TIME TYPE ZCARD ZCOUNT ZRANGE ZRANGEBYSCORE ZREVRANGE ZREVRANK ZSCORE '
  if command == 'DEL' or command == 'UNLINK' or command == 'RENAME' then
    for _, name in ipairs({...}) do set_aside(command, name) end
  elseif command == 'COPY' then
    set_aside(command, (select(2, ...)))
  elseif not reads:find(' ' .. command .. ' ', 1, true) then
    set_aside(command, ...)
  end
  return unwatched.call(command, ...)
end

local function call_in_restore(command, ...)
  if is_backed_up((...) or '') then error('RESTORING') end
  return unwatched.call(command, ...)
end

local backup_state = redis.call('GET', BACKUP .. 'state')
local redis = backup_state
  and setmetatable({call = backup_state == 'restore' and call_in_restore or call_in_backup}, {__index = unwatched})
  or unwatched

