-- Requests and results, whole or in pieces. pieces.py explains.
local STAGED_SECONDS = 60

local function value_of(body, pieces, size) return {body = body, pieces = tonumber(pieces), size = tonumber(size)} end

local function is_complete(value)
  return value.pieces == 0 or redis.call('LLEN', key('staged', value.body)) == value.pieces
end

local function put(name, value)
  if value.pieces == 0 then return redis.call('SET', name, value.body) end
  redis.call('RENAME', key('staged', value.body), name)
  redis.call('PERSIST', name)
end

-- Room that is reserved for results counts as taken.
local function free_bytes(capacity, used)
  local stored = 0
  for _, bytes in ipairs(redis.call('HVALS', key('stored'))) do stored = stored + bytes end
  return capacity - math.max(stored, tonumber(used))
end

-- A user may hold half of what the others leave, so whoever comes next finds room.
local function share_of(user, free) return (number_in(key('stored'), user) + free) / 2 end

local function count_pieces(name) return redis.call('TYPE', name).ok == 'list' and redis.call('LLEN', name) or 0 end

-- A small value itself, or else its size.
local SMALL_BYTES = 65536
local function value_or_size(name)
  local pieces = count_pieces(name)
  local size = pieces > 0 and (pieces - 1) * PIECE_BYTES + #redis.call('LINDEX', name, -1) or redis.call('STRLEN', name)
  return size > SMALL_BYTES and size or redis.call('GET', name)
end

