-- Shared by every script. Redis's clock is the only one, so workers' clocks need not agree.
local clock = redis.call('TIME')
local now = tonumber(clock[1]) + tonumber(clock[2]) / 1e6
local LEASE_SECONDS = 6
local RECORD_BYTES = 1000 -- what a job's record and index entries count for

local function key(...) return 'spinpool:' .. table.concat({...}, ':') end
local function stamp(seconds) return string.format('%.6f', seconds) end
local function is_open(job) return job.status == 'queued' or job.status == 'running' end
local function queue_key(class, user) return 'rq:queue:' .. class .. ':' .. user end

local function load_job(id)
  local flat, job = redis.call('HGETALL', key('job', id)), {id = id}
  for i = 1, #flat, 2 do job[flat[i]] = flat[i + 1] end
  return job.status and job
end

local function load_own_job(id, user)
  local job = load_job(id)
  return job and job.user == user and job
end

local function update(job, changes)
  local flat = {}
  for name, value in pairs(changes) do
    job[name] = tostring(value)
    flat[#flat + 1], flat[#flat + 2] = name, job[name]
  end
  redis.call('HSET', key('job', job.id), unpack(flat))
end

local function describe(job, with_result)
  local kept = with_result and job.status == 'done' and tonumber(job.expires) > now
  return {
    job.id, job.status, job.sampler, job.fingerprint, job.attempts, job.submitted, job.ended or '',
    job.expires or '', job.error or '', kept and redis.call('GET', key('result', job.id)) or '',
  }
end

local function set_bytes(job, bytes)
  redis.call('HINCRBY', key('stored'), job.user, bytes - (tonumber(job.bytes) or 0))
  update(job, {bytes = bytes})
end

-- The doorbell holds a token whenever a job waits, and idle workers block on it.
local function ring(class)
  local doorbell = key('doorbell', class)
  if redis.call('EXISTS', key('waiting', class)) == 0 then
    redis.call('DEL', doorbell)
  elseif redis.call('EXISTS', doorbell) == 0 then
    redis.call('RPUSH', doorbell, 1)
  end
end

local function enqueue(job, push)
  -- A user who was idle starts level with the last one served, so idle time is not banked.
  local used = tonumber(redis.call('HGET', key('share', job.class), job.user)) or 0
  local floor = tonumber(redis.call('GET', key('floor', job.class))) or 0
  if used < floor then redis.call('HSET', key('share', job.class), job.user, stamp(floor)) end
  redis.call(push, queue_key(job.class, job.user), job.id)
  redis.call('ZADD', key('waiting', job.class), stamp(math.max(used, floor)), job.user)
  ring(job.class)
end

local function requeue(job)
  redis.call('ZREM', key('leases'), job.id)
  update(job, {status = 'queued'})
  enqueue(job, 'LPUSH')
end

local function leave_waiting_if_empty(class, user)
  if redis.call('EXISTS', queue_key(class, user)) == 0 then
    redis.call('ZREM', key('waiting', class), user)
  end
end

-- Every way that a job ends comes through here, once.
local function end_job(job, status, outcome, channel)
  if job.status == 'queued' then
    redis.call('LREM', queue_key(job.class, job.user), 1, job.id)
    leave_waiting_if_empty(job.class, job.user)
  end
  redis.call('ZREM', key('leases'), job.id)
  redis.call('DEL', key('payload', job.id), key('notes', job.id), 'rq:job:' .. job.id)
  local changes = {status = status, ended = stamp(now), expires = stamp(now + tonumber(job.keep))}
  if status == 'done' then redis.call('SET', key('result', job.id), outcome) else changes.error = outcome end
  update(job, changes)
  set_bytes(job, RECORD_BYTES + #outcome)
  redis.call('ZADD', key('expiries'), job.expires, job.id)
  -- A small result travels with the news, which saves the waiting request a round trip.
  redis.call('PUBLISH', channel, #outcome <= 65536 and cmsgpack.pack(describe(job, true)) or cmsgpack.pack({job.id}))
end

-- The record outlives the result, so that a late retry is told so and does not run the job again.
local function drop_result(job)
  redis.call('DEL', key('result', job.id))
  set_bytes(job, RECORD_BYTES)
  update(job, {dropped = 1, expires = stamp(math.min(now, tonumber(job.expires)))})
  redis.call('ZADD', key('expiries'), stamp(now + math.max(tonumber(job.keep), 300)), job.id)
end
