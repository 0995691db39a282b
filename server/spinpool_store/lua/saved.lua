-- One piece of a job's saved state.
return redis.call('HGET', key('saved', ARGV[1]), ARGV[2]) or ''
