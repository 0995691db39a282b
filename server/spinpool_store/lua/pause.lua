-- A job's turn is over, and it has more to do.
local MOST_LOST_SECONDS = 30
local worker, id, turn_seconds, cpu_seconds, action = unpack(ARGV)
local job = load_job(id)
if not is_run_by(job, worker) then return 'lost' end
write_even_if_full()
charge(job.class, job.user, turn_seconds)

if not CLASSES[job.class].reserves then
  hold(job, cpu_seconds)
  local left = quota_left(job.user, job.class)
  if left and left <= held_by(job.user, job.class) then
    end_job(job, 'failed', over_quota(job.class))
    return 'lost'
  end
end

-- A worker with other software or another processor would start it again.
local function has_much_to_lose()
  if (tonumber(job.saved_cpu_seconds) or 0) < MOST_LOST_SECONDS then return false end
  local kind
  for _, entry in pairs(load_hash(key('workers'))) do
    local other = cjson.decode(entry)
    if other.seen > now - LEASE_SECONDS and (other.class or job.class) == job.class then
      if not other.fingerprint or other.fingerprint ~= (kind or other.fingerprint) then return true end
      kind = other.fingerprint
    end
  end
  return false
end

-- Until it loses a worker, a job may move once: to an idle one, or wherever its user's turns are going.
local idle = key('idle', job.class)
local would_move = action == 'move' or (action == 'move if idle' and redis.call('EXISTS', idle) == 1)
local stays = job.moved or (would_move and has_much_to_lose())
if action == 'hand back' or (would_move and not stays) then
  if action == 'move if idle' then redis.call('DEL', idle) end
  if would_move then update(job, {moved = 1}) else redis.call('HDEL', key('job', id), 'moved') end
  update(job, {attempts = job.attempts - 1, handed_back = (job.handed_back or 0) + 1})
  requeue(job)
  return 'lost'
end
update(job, {paused = 1})
return stays and 'settled' or 'kept'
