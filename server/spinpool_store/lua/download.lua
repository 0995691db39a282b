-- One piece of a result, or nothing once that is gone. A result that is being read is not swept away.
local READ_SECONDS = 90 -- longer than the server waits for a reader
local id, index = ARGV[1], tonumber(ARGV[2])
local result = key('result', id)
if redis.call('EXISTS', result) == 0 then return false end
if tonumber(redis.call('ZSCORE', key('expiries'), id)) < now + READ_SECONDS then
  pcall(function() -- a Redis that cannot write does not sweep either
    write_even_if_full()
    redis.call('ZADD', key('expiries'), stamp(now + READ_SECONDS + 10), id)
  end)
end
if count_pieces(result) > 0 then return redis.call('LINDEX', result, index) end
return redis.call('GETRANGE', result, index * PIECE_BYTES, (index + 1) * PIECE_BYTES - 1)
