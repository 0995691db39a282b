return redis.call('UNLINK', key('staged', ARGV[1]))
