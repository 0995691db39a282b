-- The registrations of live workers.
local live = {}
for name, registration in pairs(load_hash(key('workers'))) do
  if cjson.decode(registration).seen > now - LEASE_SECONDS then live[#live + 1] = {name, registration} end
end
return live
