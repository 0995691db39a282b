"""A forked process gets its own results, and leaves its parent's connections, results and pool alone.

Each case is a program of its own, since a child must be free to exit as programs do.
"""

import os

from tests.support.pools import environment_of
from tests.support.processes import run_program

PRELUDE = """
import asyncio, gc, multiprocessing, os, sys, threading
import dimod, spinpool
from spinpool.ocean import PoolSampler

def in_child(work):
    if not (child := os.fork()):
        work()
        gc.collect()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0

def in_children(work):
    with multiprocessing.get_context("fork").Pool(4) as children:
        assert children.map_async(work, range(40), chunksize=1).get(300) == list(range(40))

def offset_of(result):
    return round(result.energies[0])
"""


def run(pool, program):
    ran = run_program(PRELUDE + program, env=os.environ | environment_of(pool))
    assert ran.returncode == 0, ran.stderr


def test_children_of_a_used_client_each_get_their_own_answers(pool):
    program = """
client = spinpool.Client()
admin, sampler, job = spinpool.Admin(client), PoolSampler(client), client.submit([0], offset=7)

def work(number):
    assert admin.users() and client.job(job.id).result().energies[0] == 7
    assert sampler.sample(dimod.BQM({"a": 0}, {}, number, "SPIN")).first.energy == number
    return offset_of(client.sample([0], offset=number))

work(0)
in_children(work)
assert work(5) == 5
"""
    run(pool, program)


def test_an_async_client_serves_any_process_and_any_event_loop(pool):
    program = """
client = spinpool.AsyncClient()

def work(number):
    return offset_of(asyncio.run(client.sample([0], offset=number)))

async def fork_while_connected():
    await client.sample([0])
    waiting = asyncio.ensure_future(client.sample([0], offset=3))
    await asyncio.to_thread(in_children, work)
    await asyncio.to_thread(in_children, close)
    assert offset_of(await waiting) == 3
    assert offset_of(await client.sample([0], offset=4, timeout=20)) == 4

def close(number):
    asyncio.run(client.close())
    gc.collect()
    return number

asyncio.run(fork_while_connected())
assert [work(1), work(2)] == [1, 2]
"""
    run(pool, program)


def test_a_child_that_closes_a_local_pool_and_exits_leaves_it_running(pool):
    program = """
import psutil

def connections():
    return [(link.laddr, link.status) for link in psutil.Process().net_connections("tcp")]

with spinpool.local() as client:
    client.sample([0])
    before = connections()
    in_child(lambda: (client.sample([0]), client.close()))
    in_child(lambda: None)
    assert offset_of(client.sample([0], offset=2)) == 2
    assert before and connections() == before
"""
    run(pool, program)


def test_a_sample_set_that_was_pending_at_a_fork_can_be_read_by_both(pool):
    program = """
sampler = PoolSampler()
first, second = (sampler.sample(dimod.BQM({"a": 0}, {}, offset, "SPIN")) for offset in (1, 2))
in_child(lambda: first.resolve())
assert first.first.energy == 1

parent_has_read, tell = os.pipe()
if not (child := os.fork()):
    os.read(parent_has_read, 1)
    sys.exit(0 if second.first.energy == 2 else 1)
second.resolve()
os.write(tell, b"!")
assert os.waitpid(child, 0)[1] == 0
"""
    run(pool, program)


def test_a_fork_during_another_threads_call_inherits_no_lock(pool):
    program = """
import signal, socket

with socket.create_server(("127.0.0.1", 0)) as silent:
    stuck = PoolSampler(spinpool.Client(f"http://127.0.0.1:{silent.getsockname()[1]}", "a-token-for-tests"))
    threading.Thread(target=lambda: stuck.properties, daemon=True).start()
    with silent.accept()[0]:
        in_child(lambda: (signal.alarm(60), PoolSampler().properties))
"""
    run(pool, program)
