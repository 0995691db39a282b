-- An upload is a hash of its parts' sizes, checksums and pieces. Returns nil if the user has no such upload.
local action, user, id = unpack(ARGV, 1, 3)
local upload = key('upload', id)

if action == 'begin' then
  local size, keep, most_bytes, most_uploads = unpack(ARGV, 4, 7)
  local listed = key('uploads', user)
  if redis.call('HSETNX', upload, 'size', size) == 0 then return 1 end
  redis.call('HSET', upload, 'user', user, 'used', 0)
  redis.call('EXPIRE', upload, keep)
  redis.call('RPUSH', listed, size .. ' ' .. id)
  add_whole(key('uploaded'), user, tonumber(size))
  while redis.call('LLEN', listed) > 1 do
    local bytes, oldest = redis.call('LINDEX', listed, 0):match('^(%d+) (.*)$')
    local is_over = number_in(key('uploaded'), user) > tonumber(most_bytes) or redis.call('LLEN', listed) > tonumber(most_uploads)
    if not is_over and redis.call('EXISTS', key('upload', oldest)) == 1 then break end
    redis.call('LPOP', listed)
    redis.call('UNLINK', key('upload', oldest))
    add_whole(key('uploaded'), user, -tonumber(bytes))
  end
  return 1
end

if redis.call('HGET', upload, 'user') ~= user then return false end
local is_sealed = redis.call('HEXISTS', upload, 'sealed')
if action == 'get' then return redis.call('HGET', upload, 'piece:' .. ARGV[4] .. ':' .. ARGV[5]) end
if action == 'seal' then return redis.call('HSET', upload, 'sealed', 1) end

if action == 'put' then
  local part, size, checksum, index = ARGV[4], tonumber(ARGV[5]), ARGV[6], tonumber(ARGV[7])
  local before = number_in(upload, 'size:' .. part)
  local used = number_in(upload, 'used') - before + size
  if is_sealed == 1 or used > number_in(upload, 'size') or (index > 0 and before ~= size) then return 0 end
  redis.call('HSET', upload, 'piece:' .. part .. ':' .. index, ARGV[8], 'size:' .. part, size, 'used', used)
  if index == 0 then
    redis.call('HDEL', upload, 'checksum:' .. part)
    for stale = 1, math.ceil(before / PIECE_BYTES) - 1 do redis.call('HDEL', upload, 'piece:' .. part .. ':' .. stale) end
  end
  if (index + 1) * PIECE_BYTES >= size then redis.call('HSET', upload, 'checksum:' .. part, checksum) end
  return 1
end

local parts = {}
for _, field in ipairs(redis.call('HKEYS', upload)) do
  local part = field:match('^checksum:(%d+)$')
  if part then parts[#parts + 1] = {part, redis.call('HGET', upload, 'size:' .. part), redis.call('HGET', upload, field)} end
end
return {redis.call('HGET', upload, 'size'), is_sealed, parts}
