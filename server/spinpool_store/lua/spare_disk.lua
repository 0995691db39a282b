-- Tell the workers, which cannot see Redis's disk, how many bytes of saved state it has room for.
write_even_if_full()
redis.call('SET', key('spare'), ARGV[1], 'EX', 600)
