-- Put jobs whose workers went silent back at the front, or fail those that keep killing them.
local MOST_CRASHES = 4
write_even_if_full()
-- If nobody has been here lately, it was Redis that was away, and the workers get time to come back.
local was_away = (tonumber(redis.call('GETSET', key('reaped'), stamp(now))) or now) < now - LEASE_SECONDS / 2

local function cause(job)
  local worker = cjson.decode(redis.call('HGET', key('workers'), job.worker) or '{}')
  local last = worker.memory_bytes and string.format(
    ' (the last, on %s, was using %.1f GB of memory)', worker.host, worker.memory_bytes / 1e9) or ''
  return problem('job-failed', 'Job failed', 500, "the job's worker died or went silent " .. MOST_CRASHES ..
    ' times while running it' .. last .. '; it may need more memory than the workers have, so try a smaller job')
end

for _, id in ipairs(redis.call('ZRANGEBYSCORE', key('leases'), '-inf', was_away and '+inf' or stamp(now))) do
  local job = load_job(id)
  if was_away then
    redis.call('ZADD', key('leases'), stamp(now + LEASE_SECONDS), id)
  else
    -- A job that was paused did not cause the crash.
    update(job, {crashes = (tonumber(job.crashes) or 0) + (job.paused == '1' and 0 or 1)})
    redis.call('HDEL', key('job', id), 'moved')
    if tonumber(job.crashes) < MOST_CRASHES then requeue(job) else end_job(job, 'failed', cause(job)) end
  end
end

for name, registration in pairs(load_hash(key('workers'))) do
  if cjson.decode(registration).seen < now - 60 then redis.call('HDEL', key('workers'), name) end
end
