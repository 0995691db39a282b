-- Add a piece to a staged value, if it is the next one. Returns how many the value has.
local what, name, index, piece = unpack(ARGV)
local staged = key('staged', name)
if what == 'result' then write_even_if_full() end
if redis.call('LLEN', staged) == tonumber(index) then redis.call('RPUSH', staged, piece) end
redis.call('EXPIRE', staged, STAGED_SECONDS)
return redis.call('LLEN', staged)
