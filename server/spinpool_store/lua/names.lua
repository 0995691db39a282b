return redis.call('HVALS', key('users'))
