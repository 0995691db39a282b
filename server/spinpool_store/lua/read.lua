local job = load_own_job(unpack(ARGV))
return job and describe(job, true) or {}
