import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import spinpool
from spinpool.model.arguments import problem_terms
from spinpool.sdk import operations
from tests.support.pools import CHAIN, lasting, wait_until


def run(pool, program):
    async def with_client():
        async with spinpool.AsyncClient(pool.url, pool.token) as client:
            return await program(client)

    with ThreadPoolExecutor(1) as thread:  # a browser test may have left a loop running on this one
        return thread.submit(asyncio.run, with_client()).result()


@pytest.mark.parametrize(
    ("blocking", "awaited"), [(spinpool.Client, spinpool.AsyncClient), (spinpool.Job, spinpool.AsyncJob)]
)
def test_it_has_the_same_surface(blocking, awaited):
    def surface(cls):
        return {
            name: inspect.signature(method).parameters
            for name, method in inspect.getmembers(cls)
            if name[0] != "_"
        }

    assert surface(awaited) == surface(blocking)


def test_many_calls_at_once_each_get_their_own_result(pool):
    results = run(
        pool, lambda client: asyncio.gather(*(client.sample(**CHAIN, seed=seed) for seed in range(300)))
    )
    assert [result.seed for result in results] == list(range(300))
    assert np.array_equal(results[7].samples, pool.sample(**CHAIN, seed=7).samples)


def test_jobs_and_errors(pool):
    async def program(client):
        job = await client.submit(**CHAIN, label="async")
        assert (await client.job(job.id).result()).guarantee == "exact"
        assert ((await client.jobs(limit=1))[0].label, await job.status(), await job.cancel()) == (
            "async",
            "done",
            False,
        )
        assert (await client.sample_model([[1.0, 2.0]], num_reads=3)).samples.shape == (3, 3)
        assert (await client.usage()).name == (await client.status()).user == "admin"
        with pytest.raises(spinpool.InvalidRequest, match="finite"):
            await client.sample([np.nan])

    run(pool, program)


def test_cancelling_the_task_cancels_the_job(pool):
    async def program(client):
        call = asyncio.create_task(client.sample(**lasting(600), label="awaited"))
        await asyncio.to_thread(wait_until, lambda: "awaited" in [job.label for job in pool.jobs(limit=1)])
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(call, 1.5)  # by when the first wait for a reply has given the job's id

    run(pool, program)
    assert pool.jobs(limit=1)[0].status == "cancelled"


def test_a_call_that_is_cancelled_before_it_learns_its_jobs_id_cancels_the_job(pool):
    async def program(client):
        settings = lasting(600) | {"label": "unanswered"}
        terms = problem_terms(*(settings.pop(name) for name in CHAIN), "SPIN", 0)
        call = asyncio.create_task(client.transport.run(operations.sample(terms, settings, None, 600)))
        await asyncio.to_thread(wait_until, lambda: "unanswered" in [job.label for job in pool.jobs(limit=1)])
        call.cancel()
        await asyncio.wait([call])

    run(pool, program)
    assert pool.jobs(limit=1)[0].status == "cancelled"
