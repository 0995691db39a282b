local job = load_own_job(unpack(ARGV))
if not job then return {} end
if job.status == 'done' and not job.dropped then drop_result(job) end
return describe(job)
