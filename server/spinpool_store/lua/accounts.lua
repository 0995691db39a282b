-- Quota and usage, as JSON, of the user named, or of everyone.
local names = ARGV
if #names == 0 then
  names = redis.call('HVALS', key('users'))
  names[#names + 1] = 'admin'
end
local accounts = {}
for _, name in ipairs(names) do
  local user = load_hash(key('user', name))
  if user.token or name == 'admin' then
    local period = user.period or 'month'
    local used = {
      name = name, disabled = user.disabled == '1', total = load_hash(key('usage', name)), quota = {period = period},
      period_start = first_day(period, today) * 86400, jobs = spent_in(period, name, 'jobs'),
      stored_bytes = number_in(key('stored'), name), queued = 0,
    }
    for class, traits in pairs(CLASSES) do
      local what, held = class .. '_seconds', held_by(name, class)
      used[what], used.quota[what] = spent_in(period, name, what), tonumber(user[what]) or cjson.null
      if traits.reserves then used[what .. '_reserved'] = held else used[what] = used[what] + held end
      used.queued = used.queued + redis.call('LLEN', queue_key(class, name))
    end
    accounts[#accounts + 1] = cjson.encode(used)
  end
end
return accounts
