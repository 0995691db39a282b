-- A page of a user's jobs, newest first.
local user, before, limit = unpack(ARGV)
local first = 0
if before ~= '' then
  local rank = redis.call('ZREVRANK', key('jobs', user), before)
  if not rank then return 'unknown' end
  first = rank + 1
end
local page = {}
for i, id in ipairs(redis.call('ZREVRANGE', key('jobs', user), first, first + limit - 1)) do
  page[i] = describe(load_job(id))
end
return page
