local id, user, channel, error = unpack(ARGV)
local job = load_own_job(id, user)
if not job then return {} end
if is_open(job) then end_job(job, 'cancelled', error, channel) end
return describe(job)
