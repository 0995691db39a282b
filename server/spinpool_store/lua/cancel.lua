local job = load_own_job(unpack(ARGV))
if not job then return {} end
if is_open(job) then
  write_even_if_full()
  end_job(job, 'cancelled', problem('job-cancelled', 'Job cancelled', 409, 'the job was cancelled'))
end
return describe(job)
