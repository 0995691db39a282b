-- Put jobs whose workers went silent back at the front, or fail them after too many attempts.
local channel, most_attempts, error = unpack(ARGV)
for _, id in ipairs(redis.call('ZRANGEBYSCORE', key('leases'), '-inf', stamp(now))) do
  local job = load_job(id)
  if tonumber(job.attempts) < tonumber(most_attempts) then requeue(job) else end_job(job, 'failed', error, channel) end
end
