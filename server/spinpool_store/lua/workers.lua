-- The registrations of live workers. Those of silent ones are removed.
local flat, live = redis.call('HGETALL', key('workers')), {}
for i = 1, #flat, 2 do
  if cjson.decode(flat[i + 1]).seen > now - LEASE_SECONDS then
    live[#live + 1] = flat[i + 1]
  else
    redis.call('HDEL', key('workers'), flat[i])
  end
end
return live
