-- Keep a result from being swept away while it is read. Returns its type, which is `none` once it is gone.
local id, due = ARGV[1], stamp(now + tonumber(ARGV[2]))
local kind = redis.call('TYPE', key('result', id)).ok
if kind ~= 'none' then
  pcall(function() -- a Redis that cannot write does not sweep either
    write_even_if_full()
    redis.call('ZADD', key('expiries'), 'GT', due, id)
  end)
end
return kind
