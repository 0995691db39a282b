-- Every script starts with CLASSES and PIECE_BYTES (from Python), copy_on_write.lua, this, ledger.lua, values.lua and states.lua.
-- Redis's clock is the only one that counts.
local clock = redis.call('TIME')
local now = tonumber(clock[1]) + tonumber(clock[2]) / 1e6
local channel = table.remove(ARGV, 1) -- where the ends of jobs are published
local LEASE_SECONDS = tonumber(table.remove(ARGV, 1))

local function key(...) return 'spinpool:' .. table.concat({...}, ':') end
local function stamp(seconds) return string.format('%.6f', seconds) end
-- Running sums are kept whole, and far from overflow.
local function micros(seconds) return math.ceil(math.min(tonumber(seconds), 1e7) * 1e6) end
local function number_in(hash, field) return tonumber(redis.call('HGET', hash, field)) or 0 end
local function add_whole(hash, field, amount) redis.call('HINCRBY', hash, field, string.format('%d', amount)) end
local function queue_key(class, user) return 'rq:queue:' .. class .. ':' .. user end

-- Out of memory, Redis refuses a script's first write only, and never a deletion. Accepted work must go on.
local function write_even_if_full() redis.call('DEL', key('nothing')) end

local function load_hash(name)
  local flat, found = redis.call('HGETALL', name), {}
  for i = 1, #flat, 2 do found[flat[i]] = flat[i + 1] end
  return found
end

local function problem(kind, title, status, detail)
  return cjson.encode({type = 'urn:spinpool:' .. kind, title = title, status = status, detail = detail})
end

