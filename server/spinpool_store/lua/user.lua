-- Add or change a user. The rest of ARGV is fields and values; `token` is a token's hash.
local action, name, folded_name = unpack(ARGV, 1, 3)
local before = load_hash(key('user', name))
if action == 'add' then
  -- The same token means that this is a repeat of the same call.
  if redis.call('HEXISTS', key('users'), folded_name) == 1 and before.token ~= ARGV[5] then return 'exists' end
  redis.call('HSET', key('users'), folded_name, name)
elseif not (before.token or name == 'admin') then
  return 'unknown'
end
write_even_if_full() -- a token must always be revocable
redis.call('HSETNX', key('user', name), 'period', 'month')
if #ARGV > 3 then redis.call('HSET', key('user', name), unpack(ARGV, 4)) end
local token = redis.call('HGET', key('user', name), 'token')
if before.token then redis.call('HDEL', key('tokens'), before.token) end
if token then redis.call('HSET', key('tokens'), token, name) end
return 'ok'
