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
    local period, used = user.period or 'month', {}
    for _, what in ipairs({'jobs', 'cpu_seconds', 'qpu_seconds'}) do used[what] = spent_in(period, name, what) end
    used.cpu_seconds = used.cpu_seconds + held_by(name, 'cpu')
    used.name, used.disabled, used.total = name, user.disabled == '1', load_hash(key('usage', name))
    used.quota = {
      period = period,
      cpu_seconds = tonumber(user.cpu_seconds) or cjson.null,
      qpu_seconds = tonumber(user.qpu_seconds) or cjson.null,
    }
    used.period_start = first_day(period, today) * 86400
    used.qpu_seconds_reserved, used.stored_bytes = held_by(name, 'qpu'), number_in(key('stored'), name)
    used.queued = redis.call('LLEN', queue_key('cpu', name)) + redis.call('LLEN', queue_key('qpu', name))
    accounts[#accounts + 1] = cjson.encode(used)
  end
end
return accounts
