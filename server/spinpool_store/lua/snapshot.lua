-- Everything stored, at one moment. Results never change, so only their names are given.
local readers = {string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'}, list = {'LRANGE', 0, -1}, zset = {'ZRANGE', 0, -1, 'WITHSCORES'}}
local entries = {}
for _, pattern in ipairs({'spinpool:*', 'rq:job:*', 'rq:queue*'}) do
  for _, name in ipairs(redis.call('KEYS', pattern)) do
    local kind, what = redis.call('TYPE', name).ok, name:match('^spinpool:(%a+):')
    if what ~= 'staged' and what ~= 'saved' and not name:match('^spinpool:upload') then
      local value = what ~= 'result' and redis.call(readers[kind][1], name, unpack(readers[kind], 2))
      entries[#entries + 1] = {name, kind, redis.call('PTTL', name), value}
    end
  end
end
return entries
