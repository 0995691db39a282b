-- Keep a job from being admitted, since its caller gave up while its request was still on the way.
local FORESTALLED_SECONDS = 900
if load_job(ARGV[1]) then return end
write_even_if_full()
redis.call('SET', key('forestalled', ARGV[1]), 1, 'EX', FORESTALLED_SECONDS)
