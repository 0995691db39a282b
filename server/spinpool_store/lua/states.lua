-- A job's record, and its moves between queued, running and ended.
local RECORD_BYTES = 1000 -- what a job's record and index entries count for

local function is_open(job) return job.status == 'queued' or job.status == 'running' end
local function is_run_by(job, worker) return job and job.status == 'running' and job.worker == worker end
local function lease_number(job) return job.attempts + (job.handed_back or 0) end

local function load_job(id)
  local job = load_hash(key('job', id))
  job.id = id
  return job.status and job
end

local function load_own_job(id, user)
  local job = load_job(id)
  return job and (job.user == user or user == 'admin') and job
end

local function update(job, changes)
  local flat = {}
  for name, value in pairs(changes) do
    job[name] = tostring(value)
    flat[#flat + 1], flat[#flat + 2] = name, job[name]
  end
  redis.call('HSET', key('job', job.id), unpack(flat))
end

-- Records from 0.1.0 lack `guarantee` and `converged`. Both are near the end of the result, in MessagePack.
local function verdict_in_result(id)
  local tail = redis.pcall('GETRANGE', key('result', id), -2000, -1)
  if type(tail) ~= 'string' then return '', '' end
  local _, name_end = tail:find('\169converged', 1, true)
  local converged = name_end and ({[0xc2] = '0', [0xc3] = '1'})[tail:byte(name_end + 1)]
  return tail:match('\169guarantee.(%l+)') or '', converged or ''
end

local function describe(job, with_result)
  if job.status == 'done' and not job.guarantee then job.guarantee, job.converged = verdict_in_result(job.id) end
  local kept = with_result and job.status == 'done' and tonumber(job.expires) > now
  return {
    job.id, job.status, job.sampler, job.fingerprint, job.attempts, job.submitted, job.ended or '',
    job.expires or '', job.error or '', kept and value_or_size(key('result', job.id)) or '',
    job.user, job.label or '', job.context or '',
    job.status == 'running' and redis.call('GET', key('progress', job.id)) or '',
    job.guarantee or '', job.converged or '',
  }
end

local function record_bytes(job)
  return RECORD_BYTES + #(job.label or '') + #(job.context or '') + (job.source_bytes or 0)
end

local function set_bytes(job, bytes)
  add_whole(key('stored'), job.user, bytes - (tonumber(job.bytes) or 0))
  update(job, {bytes = bytes})
end

local function set_saved_bytes(job, bytes)
  add_whole(key('stored'), job.user, bytes - (tonumber(job.saved_bytes) or 0))
  update(job, {saved_bytes = bytes})
end

local function drop_saved_state(job)
  if not job.saved_bytes then return end
  redis.call('UNLINK', key('saved', job.id))
  set_saved_bytes(job, 0)
end

-- For a job that ends between two workers, and so has none to bill it.
local function bill_saved_work(job)
  if (tonumber(job.saved_cpu_seconds) or 0) == 0 then return end
  update(job, {billed = 1})
  bill(job.user, 'jobs', 1)
  bill(job.user, 'cpu_seconds', job.saved_cpu_seconds)
end

local function hold(job, seconds)
  local change = micros(seconds) - (tonumber(job.held) or 0)
  if change == 0 then return end
  add_whole(key('held', job.class), job.user, change)
  update(job, {held = micros(seconds)})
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

-- The floor is the share of the user who was served last. Nobody falls far behind it, so idle time
-- is not banked. A newcomer may have the worker for as long as their credit, while the others wait.
local MOST_CREDIT = 0.1
local function charge(class, user, seconds)
  local floor = tonumber(redis.call('GET', key('floor', class))) or 0
  local share = stamp(math.max(number_in(key('share', class), user), floor - MOST_CREDIT) + tonumber(seconds))
  redis.call('HSET', key('share', class), user, share)
  redis.call('ZADD', key('waiting', class), 'XX', share, user)
  return tonumber(share)
end

local function enqueue(job, push)
  redis.call(push, queue_key(job.class, job.user), job.id)
  if not redis.call('ZSCORE', key('waiting', job.class), job.user) then
    redis.call('ZADD', key('waiting', job.class), stamp(charge(job.class, job.user, 0)), job.user)
  end
  ring(job.class)
end

local function requeue(job)
  redis.call('ZREM', key('leases'), job.id)
  if not CLASSES[job.class].reserves then hold(job, job.saved_cpu_seconds or 0) end -- lost work is not billed
  update(job, {status = 'queued'})
  enqueue(job, 'LPUSH')
end

local function leave_waiting_if_empty(class, user)
  if redis.call('EXISTS', queue_key(class, user)) == 0 then
    redis.call('ZREM', key('waiting', class), user)
  end
end

-- Every way that a job ends comes through here, once. Its outcome is a result's value, or an error's text.
local function end_job(job, status, outcome)
  if job.status == 'queued' then
    redis.call('LREM', queue_key(job.class, job.user), 1, job.id)
    leave_waiting_if_empty(job.class, job.user)
    if status ~= 'done' then bill_saved_work(job) end
  end
  drop_saved_state(job)
  redis.call('ZREM', key('leases'), job.id)
  redis.call('UNLINK', key('payload', job.id), key('notes', job.id), 'rq:job:' .. job.id)
  -- D-Wave runs and charges for what it has been sent, unless the worker can still withdraw it.
  if (tonumber(job.in_flight) or 0) > 0 then bill(job.user, job.class .. '_seconds', job.in_flight) end
  hold(job, 0)
  local changes = {status = status, ended = stamp(now), expires = stamp(now + tonumber(job.keep))}
  if status == 'done' then put(key('result', job.id), outcome) else changes.error = outcome end
  update(job, changes)
  local size = status == 'done' and outcome.size or #outcome
  set_bytes(job, record_bytes(job) + size)
  redis.call('ZADD', key('expiries'), job.expires, job.id)
  redis.call('HINCRBY', key('ended'), status, 1)
  -- A small result travels with the news, which saves the waiting request a round trip.
  redis.call('PUBLISH', channel, cmsgpack.pack(describe(job, true)))
end

-- The record outlives the result, so that a late retry is told so and does not run the job again.
local function drop_result(job)
  redis.call('UNLINK', key('result', job.id))
  drop_saved_state(job) -- if a worker of an older release ended the job
  set_bytes(job, record_bytes(job))
  update(job, {dropped = 1, expires = stamp(math.min(now, tonumber(job.expires)))})
  redis.call('ZADD', key('expiries'), stamp(now + math.max(tonumber(job.keep), 300)), job.id)
end

