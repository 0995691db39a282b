-- Some fields of the next few jobs, newest first, from each of several users' lists. search.py explains.
local fields, cursors = cmsgpack.unpack(ARGV[1]), cmsgpack.unpack(ARGV[2])
local gets = {'GET', '#'}
for _, field in ipairs(fields) do
  gets[#gets + 1], gets[#gets + 2] = 'GET', key('job', '*') .. '->' .. field
end

-- SORT counts as a write, which a full Redis refuses. Redis 7 brought both SORT_RO and this constant.
local sort = redis.REDIS_VERSION_NUM and 'SORT_RO' or 'SORT'
if sort == 'SORT' then write_even_if_full() end

local stretches = {}
for i, cursor in ipairs(cursors) do
  local time, id, user, count = unpack(cursor)
  local jobs, width = key('jobs', user), #fields + 1
  local rank = redis.call('ZREVRANK', jobs, id)
  local first = rank and rank + 1 or redis.call('ZCOUNT', jobs, '(' .. stamp(time), '+inf')
  -- This sorts nothing. It reads a field of many records in less than half the time that a loop takes.
  local rows = redis.call(sort, jobs, 'BY', 'nosort', 'DESC', 'LIMIT', first, count, unpack(gets))
  if fields[#fields] == 'converged' then
    for last = width, #rows, width do rows[last] = rows[last] or select(2, verdict_in_result(rows[last - #fields])) end
  end
  local has_more = #rows == count * width
  stretches[i] = {rows, has_more and tonumber(redis.call('ZSCORE', jobs, rows[#rows - #fields]))}
end
return cmsgpack.pack(stretches)
