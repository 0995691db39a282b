-- Cancel those of these jobs that are open, and that have the label if one is given. Returns how many that was.
local user, label, count = ARGV[1], ARGV[2], 0
for i = 3, #ARGV do
  local job = load_own_job(ARGV[i], user)
  if job and is_open(job) and (label == '' or job.label == label) then
    write_even_if_full()
    end_job(job, 'cancelled', problem('job-cancelled', 'Job cancelled', 409, 'the job was cancelled'))
    count = count + 1
  end
end
return count
