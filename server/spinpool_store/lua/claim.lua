-- Give a worker's next turn to the user who has had the least time. Returns nothing, the id of a paused job
-- to go on with, or a queued job under a new lease.
local class, worker, asked = ARGV[1], ARGV[2], cjson.decode(ARGV[3])
write_even_if_full()

-- `paused` has, for some users, the job to go on with, and whether a queued one may come first.
local user, least
for name in pairs(asked.paused) do
  local share = number_in(key('share', class), name)
  if not least or share < least then user, least = name, share end
end
local first = asked.has_room and redis.call('ZRANGE', key('waiting', class), 0, 0, 'WITHSCORES') or {}
if first[1] and not asked.paused[first[1]] and (not least or tonumber(first[2]) <= least) then
  user, least = first[1], tonumber(first[2])
end
if not user then
  ring(class)
  redis.call('SET', key('idle', class), 1, 'PX', 1000)
  return {}
end
-- A loop of short calls has no job queued just after its last one ends. It is waited for, at its own cost.
if asked.awaited and asked.awaited ~= user and charge(class, asked.awaited, asked.waited) < least then return {} end
if least > (tonumber(redis.call('GET', key('floor', class))) or 0) then redis.call('SET', key('floor', class), stamp(least)) end

local paused = asked.paused[user]
local id = (not paused or paused.after_queue) and redis.call('LPOP', queue_key(class, user))
if paused and not id then
  local job = load_job(paused.id)
  if is_run_by(job, worker) then update(job, {paused = 0}) end
  return {paused.id}
end
leave_waiting_if_empty(class, user)
ring(class)
local job = id and load_job(id)
if not job then return {} end -- someone emptied the queue with RQ's own tools

local left = not CLASSES[class].reserves and quota_left(user, class)
if left and left <= held_by(user, class) then
  bill_saved_work(job)
  job.status = 'running' -- it is out of the queue already
  end_job(job, 'failed', over_quota(class))
  return {}
end
if not next(asked.paused) then redis.call('DEL', key('idle', class)) end
update(job, {status = 'running', worker = worker, attempts = job.attempts + 1, paused = 0})
redis.call('ZADD', key('leases'), stamp(now + LEASE_SECONDS), id)
-- Lua is slow to pass bytes on. So a whole payload is copied to where the worker's next command takes it.
local pieces = count_pieces(key('payload', id))
if pieces == 0 then
  redis.call('COPY', key('payload', id), key('staged', worker), 'REPLACE')
  redis.call('EXPIRE', key('staged', worker), STAGED_SECONDS)
end
local index = job.saved_bytes and redis.call('HGET', key('saved', id), 'index') or ''
return {id, user, job.seed, stamp(now - job.submitted), pieces, lease_number(job), index, redis.call('HGETALL', 'rq:job:' .. id)}
