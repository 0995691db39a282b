-- A job may run twice. The first outcome is the one that is stored and billed.
local worker, id, status, turn_seconds, cpu_seconds, guarantee, converged = unpack(ARGV, 1, 7)
local job, outcome = load_job(id), value_of(unpack(ARGV, 8))
if not job or job.billed then return 0 end
-- A result is good whoever found it. Otherwise a worker that has lost a job bills only if it ended under it.
local may_fail = status == 'failed' and is_run_by(job, worker)
if status ~= 'done' and not may_fail and (is_open(job) or job.worker ~= worker) then return 0 end

write_even_if_full()
if is_open(job) and not is_complete(outcome) then -- Redis has lost the last pieces in a crash
  if is_run_by(job, worker) then requeue(job) end
  return 0
end
if is_open(job) and status == 'done' then update(job, {guarantee = guarantee, converged = converged}) end
if is_open(job) then end_job(job, status, status == 'done' and outcome or outcome.body) end
update(job, {billed = 1})
bill(job.user, 'jobs', 1)
bill(job.user, 'cpu_seconds', cpu_seconds)
charge(job.class, job.user, turn_seconds)
return 1
