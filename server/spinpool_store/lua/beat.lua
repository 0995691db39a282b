-- Register a worker and renew its leases, each with its job's progress.
-- Returns the ids of the jobs that are no longer its to run.
local worker, registration, lost = ARGV[1], cjson.decode(ARGV[2]), {}
write_even_if_full()
registration.seen = now
redis.call('HSET', key('workers'), worker, cjson.encode(registration))
for _, sampler in ipairs(registration.samplers) do redis.call('HSET', key('served'), sampler, stamp(now)) end

for i = 3, #ARGV, 2 do
  if is_run_by(load_job(ARGV[i]), worker) then
    redis.call('ZADD', key('leases'), stamp(now + LEASE_SECONDS), ARGV[i])
    redis.call('SET', key('progress', ARGV[i]), ARGV[i + 1], 'EX', math.ceil(LEASE_SECONDS))
  else
    lost[#lost + 1] = ARGV[i]
  end
end
return lost
