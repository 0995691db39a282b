-- Queue a job unless its id is known. The rest of ARGV is RQ's job hash.
local id, user, class, sampler, fingerprint, keep, seed, payload, result_bytes, most_bytes = unpack(ARGV, 1, 10)
local known = load_job(id)
if known then return describe(known, true) end

if (tonumber(redis.call('HGET', key('served'), sampler)) or 0) < now - 60 then return 'no-worker' end
-- Room for the result is reserved now, so that a finished job is never turned away.
local bytes = RECORD_BYTES + math.max(#payload, tonumber(result_bytes))
if bytes > tonumber(most_bytes) then return 'too-large' end
if (tonumber(redis.call('HGET', key('stored'), user)) or 0) + bytes > tonumber(most_bytes) then return 'full' end

-- When Redis is out of memory it refuses a script's first write only, so the largest comes first.
redis.call('SET', key('payload', id), payload)
redis.call('HSET', 'rq:job:' .. id, unpack(ARGV, 11))
redis.call('SADD', 'rq:queues', queue_key(class, user))
local job = {id = id}
update(job, {
  user = user, class = class, sampler = sampler, fingerprint = fingerprint, keep = keep, seed = seed,
  status = 'queued', attempts = 0, submitted = stamp(now),
})
set_bytes(job, bytes)
redis.call('ZADD', key('jobs', user), job.submitted, id)
enqueue(job, 'RPUSH')
return describe(job)
