-- The ids of a user's open jobs. The queued ones are first, so that none starts while they are being cancelled.
local user, ids = ARGV[1], {}
for class in pairs(CLASSES) do
  for _, id in ipairs(redis.call('LRANGE', queue_key(class, user), 0, -1)) do ids[#ids + 1] = id end
end
for _, id in ipairs(redis.call('ZRANGE', key('leases'), 0, -1)) do
  if redis.call('HGET', key('job', id), 'user') == user then ids[#ids + 1] = id end
end
return ids
