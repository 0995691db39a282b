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
from spinpool.wire.announcement import Announcement, announcement_path
from spinpool.wire.jobs import JobInfo, Status
from spinpool.wire.status import JobSummary
from spinpool.wire.users import ADMIN

Whose = Annotated[str, Option(help="For the admin: this user's.", show_default=False)]
_PATIENCE_SECONDS = 5  # someone is watching


def connect(url: str | None = None, token: str | None = None) -> Client:
    return Client(url, token, patience=_PATIENCE_SECONDS)


def login(
    url: Annotated[str, Argument(help="The pool's address.")],
    token: Annotated[
        str | None, Option(help="Asked for if left out, which keeps it from your history.")
    ] = None,
) -> None:
    """Check a pool's address and your token, and keep them for every client that you run."""
    token = token or (
        typer.prompt("Token", hide_input=True) if sys.stdin.isatty() else sys.stdin.readline().strip()
    )
    with connect(url, token) as pool:
        name = pool.usage().name
    path = Announcement(url=pool.url, token=pool.token).publish("login")
    print(f"Logged in to {pool.url} as {printable(name)}. The token is kept in {path}.")
    if pool.url.startswith("http:") and not is_loopback(urlsplit(pool.url).hostname or ""):
        print("This is plain HTTP, so anyone on the way can read your token.", file=sys.stderr)
    if names := [name for name in ("SPINPOOL_URL", "SPINPOOL_TOKEN") if os.environ.get(name)]:
        print(f"Unset {' and '.join(names)}: the environment comes before a login.", file=sys.stderr)


def logout() -> None:
    """Forget what `login` kept."""
    announcement_path("login").unlink(missing_ok=True)


def _print_jobs(jobs: list[JobInfo]) -> None:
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
    limit: Annotated[int, Option(min=1, max=1000)] = 20,
    label: Annotated[str | None, Option(help="Only with this in the label, in any letter case.")] = None,
    status: Annotated[
        list[str] | None, Option(help=f"Only these: {', '.join(get_args(Status))}. May be repeated.")
    ] = None,
    sampler: Annotated[str | None, Option(help="Only those that asked for this sampler.")] = None,
    converged: Annotated[
        bool | None, Option("--converged/--not-converged", help="Only Monte Carlo results with this verdict.")
    ] = None,
    before: Annotated[str, Option(metavar="JOB", help="The last job of the page before.")] = "",
    user: Annotated[str, Option(help="For the admin: this user's, or with '*' everyone's.")] = "",
    as_json: Json = False,
) -> None:
    """List your jobs, newest first."""
    filters: dict[str, Any] = {"label": label, "status": status, "sampler": sampler, "converged": converged}
    with connect() as pool:
        (print_json if as_json else _print_jobs)(pool.jobs(limit=limit, before=before, user=user, **filters))


def cancel(
    job_ids: Annotated[list[str] | None, Argument(metavar="[JOB...]")] = None,
    everything: Annotated[bool, Option("--all", help="All of your open jobs.")] = False,
    label: Annotated[str | None, Option(help="Those with exactly this label.", show_default=False)] = None,
    user: Whose = "",
) -> None:
    """Cancel queued or running jobs."""
    if bool(job_ids) + everything + (label is not None) != 1 or (job_ids and user):
        raise typer.BadParameter("give jobs' ids, or --all, or --label; --user goes with the last two")
    with connect() as pool:
        if not job_ids:
            count = pool.cancel_all(label=label, user=user)
            hint = " No open job has exactly that label." if label and not count else ""
            print(f"Cancelled {count:,} job{'s' * (count != 1)}.{hint}")
        for job_id in job_ids or ():
            print(job_id, "is cancelled" if pool.job(job_id).cancel() else "had already ended")


def status(job_id: Annotated[str | None, Argument(metavar="[JOB]")] = None, as_json: Json = False) -> None:
    """Show the pool's queues and workers, or one job."""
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
            print("\nIts result has expired.")
    else:
        print(f"{pool.url}, as {printable(state.user)}\n")
        queues = ([name, queue.queued, queue.running] for name, queue in state.queues.items())
        print_table(["CLASS", "QUEUED", "RUNNING"], queues)
        print()
        workers = ([w.name[:8], w.host, w.jobs, " ".join(w.samplers)] for w in state.workers)
        print_table(["WORKER", "HOST", "JOBS", "SAMPLERS"], workers)
        if state.jobs:
            print()
            _print_jobs(state.jobs)


def usage(
    user: Whose = "",
    as_csv: Annotated[bool, Option("--csv", help="Print the ledger by user and day.")] = False,
    as_json: Json = False,
) -> None:
    """Show what you have used of your quota. The admin sees everyone."""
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
