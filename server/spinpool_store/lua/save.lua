-- Write a running job's state: a piece, or the index that names the pieces to keep. saves.py explains.
local MOST_ATTEMPTS = 500 -- after which a job's progress no longer excuses its workers' deaths
local SHARE_OF_STORAGE = 0.75 -- saving stops here, so that it leaves the user room for new jobs
local worker, id, lease, name, value = unpack(ARGV, 1, 5)
local job, saved = load_job(id), key('saved', id)
if not (is_run_by(job, worker) and lease_number(job) == tonumber(lease)) then return 'lost' end

if name ~= 'index' then
  if redis.call('HEXISTS', saved, name) == 1 then return 'saved' end
  local most_bytes = math.min(tonumber(ARGV[6]), share_of(job.user, free_bytes(ARGV[7], ARGV[8])))
  if number_in(key('stored'), job.user) + #value > SHARE_OF_STORAGE * most_bytes then return 'full' end
  local spare = tonumber(redis.call('GET', key('spare')))
  if spare and spare < #value then return 'full' end
  redis.call('HSET', saved, name, value) -- Redis refuses this when it is out of memory
  if spare then redis.call('DECRBY', key('spare'), #value) end
  set_saved_bytes(job, (tonumber(job.saved_bytes) or 0) + #value)
  return 'saved'
end

local cpu_seconds, has_advanced, kept, bytes = ARGV[6], ARGV[7] == '1', {index = true}, 0
for i = 8, #ARGV do kept[ARGV[i]] = true end
write_even_if_full()
redis.call('HSET', saved, name, value)
for _, piece in ipairs(redis.call('HKEYS', saved)) do
  if kept[piece:match('^[^:]*')] then
    bytes = bytes + redis.call('HSTRLEN', saved, piece)
  else
    redis.call('HDEL', saved, piece)
  end
end
set_saved_bytes(job, bytes)
update(job, {saved_cpu_seconds = cpu_seconds, crashes = has_advanced and tonumber(job.attempts) <= MOST_ATTEMPTS and 0 or nil})
return 'saved'
