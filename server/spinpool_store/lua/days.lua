return redis.call('HGETALL', key('ledger', ARGV[1]))
