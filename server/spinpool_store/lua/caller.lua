-- The user whose token has this hash, and whether they are disabled.
local name = redis.call('HGET', key('tokens'), ARGV[1])
return name and {name, redis.call('HGET', key('user', name), 'disabled') or '0'} or {}
