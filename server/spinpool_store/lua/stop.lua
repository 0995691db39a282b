-- Ask an open job to end with its best so far. Its worker learns of that at its next beat.
local job = load_own_job(unpack(ARGV))
if not job then return {} end
if is_open(job) then
  write_even_if_full()
  update(job, {must_stop = 1})
end
return describe(job)
