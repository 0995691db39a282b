-- One piece of a job's payload, or nothing once that is gone.
local what, id, index = unpack(ARGV)
return redis.call('LINDEX', key(what, id), index)
