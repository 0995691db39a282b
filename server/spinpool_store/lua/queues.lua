-- The numbers of queued and running jobs, and the foremost of those that this user may see.
local viewer, shown_each = ARGV[1], tonumber(ARGV[2])
local counts, shown = {}, {}
local function may_see(user) return viewer == 'admin' or viewer == user end

for _, id in ipairs(redis.call('ZRANGE', key('leases'), 0, -1)) do
  local job = load_job(id)
  counts[#counts + 1] = {job.class, 'running', 1}
  if may_see(job.user) then shown[#shown + 1] = describe(job) end
end
for class in pairs(CLASSES) do
  for _, user in ipairs(redis.call('ZRANGE', key('waiting', class), 0, -1)) do
    counts[#counts + 1] = {class, 'queued', redis.call('LLEN', queue_key(class, user))}
    for _, id in ipairs(may_see(user) and redis.call('LRANGE', queue_key(class, user), 0, shown_each - 1) or {}) do
      shown[#shown + 1] = describe(load_job(id))
    end
  end
end
return {counts, shown, redis.call('HGETALL', key('ended'))}
