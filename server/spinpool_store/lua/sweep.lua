-- Drop results and records that are due. Redis's own expiry could not keep the byte counts right.
local due = redis.call('ZRANGEBYSCORE', key('expiries'), '-inf', stamp(now), 'LIMIT', 0, ARGV[1])
for _, id in ipairs(due) do
  local job = load_job(id)
  redis.call('ZREM', key('expiries'), id)
  if job.dropped then
    set_bytes(job, 0)
    redis.call('ZREM', key('jobs', job.user), id)
    redis.call('DEL', key('job', id))
  else
    drop_result(job)
  end
end
return #due
