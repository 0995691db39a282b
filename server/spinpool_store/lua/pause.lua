-- A job's turn is over, and it has more to do.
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
-- A job may start again elsewhere once: on an idle worker, or wherever its user's turns are going.
local moves = not job.moved and (action == 'move' or (action == 'move if idle' and redis.call('DEL', key('idle', job.class)) == 1))
if moves or action == 'hand back' then
  update(job, {attempts = job.attempts - 1, moved = moves and 1 or nil})
  requeue(job)
  return 'lost'
end
update(job, {paused = 1})
return job.moved and 'settled' or 'kept'
