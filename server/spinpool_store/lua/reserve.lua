-- Before each submission to the QPU: hold what the rest of the job needs. Returns an error, or nothing.
local id, worker, rest, in_flight = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]
local job = load_job(id)
if not is_run_by(job, worker) then return problem('job-cancelled', 'Job cancelled', 409, 'the job has ended or moved') end
write_even_if_full()
local left = quota_left(job.user, job.class)
local free = left and left - held_by(job.user, job.class) + (tonumber(job.held) or 0) / 1e6
if free and rest > 0 and free < rest then return over_quota(job.class, rest, free) end
hold(job, rest)
update(job, {in_flight = in_flight})
return ''
