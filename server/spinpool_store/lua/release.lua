-- A stopping worker hands its job back. That does not count as an attempt.
local worker, id = unpack(ARGV)
local job = load_job(id)
if job and job.status == 'running' and job.worker == worker then
  update(job, {attempts = job.attempts - 1})
  requeue(job)
end
