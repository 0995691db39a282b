-- Queue a job unless its id is known. The rest of ARGV is RQ's job hash.
local id, user, class, sampler, fingerprint, keep, seed, label, context, source, result_bytes, cost,
  most_bytes, most_jobs, disk, capacity, used = unpack(ARGV, 1, 17)
local payload = value_of(unpack(ARGV, 18, 20))
local known = load_job(id)
if known then return describe(known, true) end
if redis.call('EXISTS', key('forestalled', id)) == 1 then return 'forestalled' end

local left, needed = quota_left(user, class), tonumber(cost)
if left and (left <= 0 or left < needed) then return over_quota(class, needed, left) end
if number_in(key('served'), sampler) < now - 60 then return 'no-worker' end
if left and CLASSES[class].reserves and left - held_by(user, class) < needed then return 'reserved' end
if redis.call('LLEN', queue_key(class, user)) >= tonumber(most_jobs) then return 'queue-full' end
-- Room for the result is reserved now, so that a finished job is never turned away.
local bytes = record_bytes({label = label, context = context, source_bytes = #source}) + math.max(payload.size, tonumber(result_bytes))
if bytes > tonumber(most_bytes) then return 'too-large' end
if number_in(key('stored'), user) + bytes > tonumber(most_bytes) then return 'full' end
local free = free_bytes(capacity, used)
if free > 0 and 2 * bytes > tonumber(capacity) then return 'too-large-for-redis' end
if free < bytes then return 'redis-full' end
if number_in(key('stored'), user) + bytes > share_of(user, free) then return 'over-share' end
if disk == 'full' then return 'disk-full' end
if not is_complete(payload) then return 'unstaged' end

-- This first write is the one that Redis refuses when it is out of memory.
put(key('payload', id), payload)
redis.call('HSET', 'rq:job:' .. id, unpack(ARGV, 21))
redis.call('SADD', 'rq:queues', queue_key(class, user))
local job = {id = id}
update(job, {
  user = user, class = class, sampler = sampler, fingerprint = fingerprint, keep = keep, seed = seed,
  label = label, context = context, status = 'queued', attempts = 0, submitted = stamp(now),
})
if source ~= '' then
  redis.call('SET', key('source', id), source)
  update(job, {source_bytes = #source})
end
set_bytes(job, bytes)
hold(job, needed)
redis.call('ZADD', key('jobs', user), job.submitted, id)
enqueue(job, 'RPUSH')
return describe(job)
