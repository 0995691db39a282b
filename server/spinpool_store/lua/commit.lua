-- A job may run twice. The first outcome is the one that is stored and billed.
local channel, id, status, outcome, busy_seconds, cpu_seconds = unpack(ARGV)
local job = load_job(id)
if not job or job.billed then return 0 end
-- A worker that gave up a job it had lost bills only if the job was cancelled under it.
if status == 'abandoned' and is_open(job) then return 0 end

redis.call('ZREM', key('leases'), id) -- a first write that Redis allows even when out of memory
if is_open(job) then end_job(job, status, outcome, channel) end
update(job, {billed = 1})
redis.call('HINCRBY', key('usage', job.user), 'jobs', 1)
redis.call('HINCRBYFLOAT', key('usage', job.user), 'cpu_seconds', cpu_seconds)
local used = redis.call('HINCRBYFLOAT', key('share', job.class), job.user, busy_seconds)
redis.call('ZADD', key('waiting', job.class), 'XX', used, job.user)
return 1
