-- Take the next job of the waiting user who has had the least worker time, under a lease.
local class, worker = unpack(ARGV)
local first = redis.call('ZRANGE', key('waiting', class), 0, 0, 'WITHSCORES')
local user = first[1]
if not user then
  ring(class)
  return {}
end
local id = redis.call('LPOP', queue_key(class, user))
leave_waiting_if_empty(class, user)
ring(class)
local job = id and load_job(id)
if not job then return {} end -- someone emptied the queue with RQ's own tools

redis.call('SET', key('floor', class), first[2])
update(job, {status = 'running', worker = worker, attempts = job.attempts + 1})
redis.call('ZADD', key('leases'), stamp(now + LEASE_SECONDS), id)
local payload, rq_hash = redis.call('GET', key('payload', id)), redis.call('HGETALL', 'rq:job:' .. id)
return {id, job.seed, stamp(now - job.submitted), payload, rq_hash}
