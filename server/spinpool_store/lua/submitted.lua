-- When each of these jobs was submitted, if it is still known.
local times = {}
for i, id in ipairs(ARGV) do times[i] = redis.call('HGET', key('job', id), 'submitted') end
return times
