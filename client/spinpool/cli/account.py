"""A user's commands: `login`, `logout`, `jobs`, `cancel`, `status` and `usage`."""

import os
import sys
from typing import Annotated, Any, get_args
from urllib.parse import urlencode, urlsplit

import typer
from typer import Argument, Option

from spinpool.cli.options import Json
from spinpool.cli.printing import describe_result, print_accounts, print_json, print_table, printable
from spinpool.sdk.admin import Admin
from spinpool.sdk.client import Client
from spinpool.sdk.transport import Call, is_loopback
from spinpool.wire.announcement import Announcement, announcement_path, known_pools
from spinpool.wire.jobs import JobInfo, Status
from spinpool.wire.status import JobSummary
from spinpool.wire.users import ADMIN

Whose = Annotated[
    str, Option(metavar="NAME", help="Do this for another user. Only the admin may.", show_default=False)
]
_PATIENCE_SECONDS = 5  # someone is watching


def connect(url: str | None = None, token: str | None = None) -> Client:
    return Client(url, token, patience=_PATIENCE_SECONDS)


def _note_ocean_config() -> None:
    if os.path.exists("dwave.conf"):
        print(
            "Ocean programs here still use the token in dwave.conf; see `spinpool ocean-config --help`.",
            file=sys.stderr,
        )


def login(
    url: Annotated[str, Argument(metavar="URL", help="The pool's address.")],
    token: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="Your token. It is safer to leave this out and type the token when asked, which keeps "
            "it out of your shell's history.",
        ),
    ] = None,
) -> None:
    """Connect to your lab's pool, and remember it.

    Ask the pool's admin for its address and for your token, which is a secret like a password. This command
    checks both, and saves them in a file that only you can read. From then on, spinpool's commands and
    spinpool.Client() in Python use that pool.

    Example:
      spinpool login https://pool.example.org
    """
    token = token or (
        typer.prompt("Token", hide_input=True) if sys.stdin.isatty() else sys.stdin.readline().strip()
    )
    with connect(url, token) as pool:
        name = pool.usage().name
    path = Announcement(url=pool.url, token=pool.token).publish("login")
    print(f"Logged in to {pool.url} as {printable(name)}. The token is saved in {path}.")
    print("Commands and spinpool.Client() now use this pool. To see it, run: spinpool status")
    if pool.url.startswith("http:") and not is_loopback(urlsplit(pool.url).hostname or ""):
        print("This address uses plain HTTP, so others on the network can read your token.", file=sys.stderr)
    _note_ocean_config()
    if names := [name for name in ("SPINPOOL_URL", "SPINPOOL_TOKEN") if os.environ.get(name)]:
        print(
            f"Your environment overrides this login until you unset {' and '.join(names)}.", file=sys.stderr
        )


def logout() -> None:
    """Forget the address and token that `login` saved.

    Your jobs go on, and the token stays valid, so you can log in with it again.

    Example:
      spinpool logout
    """
    announcement_path("login").unlink(missing_ok=True)
    print("Logged out.")
    if own_pools := known_pools():
        print(f"Commands now use the pool that you started at {own_pools[0].url}, as its admin.")
    _note_ocean_config()


def _print_jobs(jobs: list[JobInfo]) -> None:
    if not jobs:
        print("No jobs were found. A pool forgets a job some time after it has ended.")
        return
    rows = (
        [
            job.id,
            job.user,
            job.status + ", NOT converged" * (job.converged is False),
            job.sampler,
            f"{job.submitted_at.astimezone():%F %T}",
            (job.label or "")[:60],
        ]
        for job in jobs
    )
    print_table(["JOB", "USER", "STATUS", "SAMPLER", "SUBMITTED", "LABEL"], rows)


def jobs(
    limit: Annotated[
        int, Option(min=1, max=1000, metavar="N", help="List at most this many, up to 1,000.")
    ] = 20,
    label: Annotated[
        str | None,
        Option(metavar="TEXT", help="List only jobs whose label contains this, in any letter case."),
    ] = None,
    status: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help=f"List only jobs with this status: {', '.join(get_args(Status))}. May be repeated.",
        ),
    ] = None,
    sampler: Annotated[
        str | None, Option(metavar="NAME", help="List only jobs that asked for this sampler.")
    ] = None,
    converged: Annotated[
        bool | None,
        Option(
            "--converged/--not-converged",
            help="List only Monte Carlo jobs whose chains converged, or only those whose chains did not.",
        ),
    ] = None,
    before: Annotated[
        str,
        Option(
            metavar="JOB",
            help="List only jobs that are older than this one. Give the last id of a list to see its next "
            "page.",
            show_default=False,
        ),
    ] = "",
    user: Annotated[
        str,
        Option(
            metavar="NAME",
            help="List another user's jobs, or everyone's with '*'. Only the admin may.",
            show_default=False,
        ),
    ] = "",
    as_json: Json = False,
) -> None:
    """List your jobs on the pool, newest first.

    A job is one call to sample or solve. To see more about one, run `spinpool status JOB` with its id.

    Example:
      spinpool jobs --status failed --limit 5
    """
    filters: dict[str, Any] = {"label": label, "status": status, "sampler": sampler, "converged": converged}
    with connect() as pool:
        (print_json if as_json else _print_jobs)(pool.jobs(limit=limit, before=before, user=user, **filters))


def cancel(
    job_ids: Annotated[
        list[str] | None,
        Argument(metavar="JOB", help="The ids of the jobs, as `spinpool jobs` lists them."),
    ] = None,
    everything: Annotated[bool, Option("--all", help="Cancel all of your queued and running jobs.")] = False,
    label: Annotated[
        str | None, Option(metavar="TEXT", help="Cancel your jobs that have exactly this label.")
    ] = None,
    user: Whose = "",
) -> None:
    """Cancel jobs that are queued or running.

    Name the jobs by their ids, or give --label or --all. A cancelled job has no result.

    Example:
      spinpool cancel --label "scan 3"
    """
    if bool(job_ids) + everything + (label is not None) != 1 or (job_ids and user):
        raise typer.BadParameter(
            "say which jobs to cancel in just one way: by their ids, with --all, or with --label. "
            "--user can be added to --all or --label"
        )
    with connect() as pool:
        if not job_ids:
            count = pool.cancel_all(label=label, user=user)
            hint = " No queued or running job has exactly that label." if label and not count else ""
            print(f"Cancelled {count:,} job{'s' * (count != 1)}.{hint}")
        for job_id in job_ids or ():
            print(job_id, "is cancelled" if pool.job(job_id).cancel() else "had already ended")


def status(
    job_id: Annotated[
        str | None, Argument(metavar="JOB", help="A job's id, as `spinpool jobs` lists it.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what the pool is doing, or how one job went.

    With no argument, it shows how many jobs are waiting, the workers (the processes that run jobs), and
    your unfinished jobs. With a job's id, it shows that job's status and a summary of its result.

    Example:
      spinpool status
    """
    with connect() as pool:
        state = pool.job(job_id).summary() if job_id else pool.status()
    if as_json:
        print_json(state)
    elif isinstance(state, JobSummary):
        _print_jobs([state])
        if state.result:
            print(f"\n{describe_result(state.result)}")
        elif state.error:
            print(f"\n{printable(state.error.detail)}")
        elif state.status == "done":
            print("\nThe job finished, but its result is no longer kept.")
    else:
        print(f"You are using the pool at {pool.url} as {printable(state.user)}.\n")
        queues = ([name, queue.queued, queue.running] for name, queue in state.queues.items())
        print_table(["QUEUE", "JOBS WAITING", "JOBS RUNNING"], queues)
        print()
        workers = ([w.name[:8], w.host, w.jobs, " ".join(w.samplers)] for w in state.workers)
        if state.workers:
            print_table(["WORKER", "HOST", "JOBS", "SAMPLERS"], workers)
        else:
            print("No worker is ready, so no job can start yet. If the pool has just started, its workers")
            print("are still compiling. Otherwise its admin must start one.")
        if state.jobs:
            print()
            _print_jobs(state.jobs)


def usage(
    user: Whose = "",
    as_csv: Annotated[bool, Option("--csv", help="Print CSV, with a line for each user and day.")] = False,
    as_json: Json = False,
) -> None:
    """Show how much of your quota you have used.

    A quota limits the processor (CPU) time and the quantum annealer (QPU) time that you may use in each
    day, week or month. QPU RESERVED is the time that is set aside for your unfinished jobs, and STORED is
    the space that your jobs and results take. The admin sees every user.

    Example:
      spinpool usage --csv > usage.csv
    """
    if as_csv and as_json:
        raise typer.BadParameter("give --csv or --json, not both")
    with connect() as pool:
        if as_csv:
            sys.stdout.buffer.write(
                pool.transport.call(Call("GET", f"/v1/usage?{urlencode({'format': 'csv', 'user': user})}"))
            )
        elif as_json:
            print_json(pool.usage(user))
        else:
            account = pool.usage(user)
            print_accounts(Admin(pool).users() if account.name == ADMIN and not user else [account])
