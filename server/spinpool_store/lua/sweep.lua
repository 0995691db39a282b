-- Drop results and records that are due. Redis's own expiry could not keep the byte counts right.
-- The rest of ARGV is jobs whose results are being read. Those are put off, so that no server drops them.
local READ_SECONDS = 5
for i = 2, #ARGV do
  write_even_if_full()
  redis.call('ZADD', key('expiries'), 'XX', 'GT', stamp(now + READ_SECONDS), ARGV[i])
end
local due = redis.call('ZRANGEBYSCORE', key('expiries'), '-inf', stamp(now), 'LIMIT', 0, ARGV[1])
for _, id in ipairs(due) do
  local job = load_job(id)
  redis.call('ZREM', key('expiries'), id)
  if job.dropped then
    set_bytes(job, 0)
    redis.call('ZREM', key('jobs', job.user), id)
    redis.call('DEL', key('job', id), key('source', id))
  else
    drop_result(job)
  end
end
return #due
