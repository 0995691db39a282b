-- Register a worker and renew its leases, each with its job's progress.
-- Returns the ids of the jobs that are no longer its to run, and of those that must stop.
local worker, registration, lost, stopping = ARGV[1], cjson.decode(ARGV[2]), {}, {}
write_even_if_full()
registration.seen = now
redis.call('HSET', key('workers'), worker, cjson.encode(registration))
for _, sampler in ipairs(registration.samplers) do redis.call('HSET', key('served'), sampler, stamp(now)) end

for i = 3, #ARGV, 2 do
  local job = load_job(ARGV[i])
  if is_run_by(job, worker) then
    if job.must_stop then stopping[#stopping + 1] = ARGV[i] end
    redis.call('ZADD', key('leases'), stamp(now + LEASE_SECONDS), ARGV[i])
    redis.call('SET', key('progress', ARGV[i]), ARGV[i + 1], 'EX', math.ceil(LEASE_SECONDS))
  else
    lost[#lost + 1] = ARGV[i]
  end
end
return {lost, stopping}
