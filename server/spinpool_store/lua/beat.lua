-- Register a worker and renew its lease. Returns 1 while the job is still its to run.
local worker, host, samplers, id = unpack(ARGV)
samplers = cjson.decode(samplers)
redis.call('HSET', key('workers'), worker, cjson.encode({seen = now, host = host, samplers = samplers}))
for _, sampler in ipairs(samplers) do redis.call('HSET', key('served'), sampler, stamp(now)) end

local job = load_job(id)
if not (job and job.status == 'running' and job.worker == worker) then return 0 end
redis.call('ZADD', key('leases'), stamp(now + LEASE_SECONDS), id)
return 1
