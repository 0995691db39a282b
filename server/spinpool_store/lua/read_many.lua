local found = {}
for i = 2, #ARGV do
  local job = load_own_job(ARGV[i], ARGV[1])
  found[i - 1] = job and describe(job) or {}
end
return found
