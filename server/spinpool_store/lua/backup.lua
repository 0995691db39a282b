-- The steps of a backup or a restore, for whoever holds the lock. Anyone else gets nothing.
local LOCK_SECONDS = 30
local action, caller = ARGV[1], ARGV[2]
local call, lock, state = unwatched.call, BACKUP .. 'lock', BACKUP .. 'state'
local holder = call('GET', lock)

local function count_jobs()
  local count = 0
  for _, user in ipairs(call('HKEYS', key('stored'))) do count = count + call('ZCARD', key('jobs', user)) end
  return count
end

if action == 'count' then return backup_state and 'unfinished' or count_jobs() end

-- Drop some of what a backup has set aside. Returns 1 if there is more.
if action == 'tidy' then
  if backup_state ~= 'backup' or (holder and holder ~= caller) then return 0 end
  for _, copies in ipairs({'keys', 'scores'}) do
    for _, name in ipairs(call('LPOP', BACKUP .. copies, 500) or {}) do call('UNLINK', BACKUP .. copies .. ':' .. name) end
  end
  if call('EXISTS', BACKUP .. 'keys', BACKUP .. 'scores') > 0 then return 1 end
  call('UNLINK', BACKUP .. 'touched', state)
  return 0
end

if holder ~= caller and (holder or action ~= 'lock') then return false end
write_even_if_full()
call('SET', lock, caller, 'EX', LOCK_SECONDS)

if action == 'unlock' then
  call('DEL', lock)
elseif action == 'begin backup' then
  return call('SET', state, 'backup', 'NX') and count_jobs() or 'unfinished'
elseif action == 'begin restore' then
  if backup_state == 'restore' then return 'unfinished' end
  if call('EXISTS', key('users'), key('stored')) > 0 then return 'in-use' end
  call('SET', state, 'restore')
elseif action == 'wipe' then
  for i = 3, #ARGV do
    if is_backed_up(ARGV[i]) and ARGV[i] ~= key('format') then call('UNLINK', ARGV[i]) end
  end
elseif action == 'end restore' then
  call('DEL', state)
  return count_jobs()
end
return 'ok'
