"""The ways to a pool, and calls that are given up on the way."""

import asyncio
import shutil
import signal
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, nullcontext, suppress

import numpy as np
import pytest

import spinpool
from tests.support.pools import CHAIN, new_user, rest_client, wait_until

LARGE = np.random.default_rng(0).normal(size=(3000, 1000))  # more than sockets' buffers hold


def copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)


def connect(pool):
    return socket.create_connection(("127.0.0.1", int(pool.url.rpartition(":")[2])))


def relay(pool, caller):
    with connect(pool) as server:
        threading.Thread(target=copy, args=(server, caller), daemon=True).start()
        copy(caller, server)


@contextmanager
def listening(serve):
    """Gives its port, and calls `serve` with each connection."""

    def serve_and_close(caller):
        with caller, suppress(OSError):
            serve(caller)

    def accept():
        with suppress(OSError):
            while True:
                caller = listener.accept()[0]
                threading.Thread(target=serve_and_close, args=(caller,), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]


@pytest.fixture(params=["direct", "proxy", "async"])
def sample_at(request, monkeypatch):
    def sample(port, token, *terms, **settings):
        url = f"http://127.0.0.1:{port}"
        if request.param == "proxy":
            monkeypatch.setenv("http_proxy", url)
            monkeypatch.setenv("no_proxy", "")
            url = "http://pool.invalid"
        if request.param == "async":
            return asyncio.run(in_a_loop(url, token, *terms, **settings))
        with spinpool.Client(url, token) as client:
            return client.sample(*terms, **settings)

    async def in_a_loop(url, token, *terms, **settings):
        async with spinpool.AsyncClient(url, token) as client:
            return await client.sample(*terms, **settings)

    return sample


def test_a_large_call_and_a_refusal_of_one_get_through(pool, sample_at):
    with listening(lambda caller: relay(pool, caller)) as port:
        assert sample_at(port, pool.token, LARGE, num_reads=1).samples.shape == (3000, 1, 1000)
        with pytest.raises(spinpool.BadToken):
            sample_at(port, "wrong", LARGE, num_reads=1)


def test_a_timeout_ends_an_upload_that_has_stalled(pool, sample_at):
    given_up = threading.Event()

    def stall_the_upload(caller):
        given_up.wait() if caller.recv(4, socket.MSG_PEEK) == b"POST" else relay(pool, caller)

    with listening(stall_the_upload) as port, pytest.raises(spinpool.WaitTimeout, match="before"):
        sample_at(port, pool.token, LARGE, num_reads=1, timeout=1)
    given_up.set()


@pytest.mark.parametrize("ending", [spinpool.WaitTimeout, KeyboardInterrupt])
def test_a_request_that_arrives_after_its_caller_gave_up_is_refused(pool, sample_at, ending):
    held = bytearray()

    def hold_the_request(caller):
        if caller.recv(4, socket.MSG_PEEK) != b"POST":
            return relay(pool, caller)
        while b"the end" not in held:
            held.extend(caller.recv(65536))
        if ending is KeyboardInterrupt:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        while data := caller.recv(65536):
            held.extend(data)

    with new_user(pool) as user, listening(hold_the_request) as port:
        with pytest.raises(ending):
            timeout = None if ending is KeyboardInterrupt else 2
            sample_at(port, user.token, **CHAIN, label="the end", timeout=timeout)
        with connect(pool) as server:
            server.sendall(held)
            assert server.recv(12) == b"HTTP/1.1 409"
        assert user.jobs() == []


def test_a_cancelled_key_is_only_its_own_users(pool, rest):
    key = {"Idempotency-Key": "given up"}
    with new_user(pool) as user, rest_client(pool.url, user.token) as theirs:
        assert theirs.delete("/v1/jobs", headers=key).status_code == 404
        statuses = [
            each.post("/v1/jobs?wait=200", json={"problem": CHAIN}, headers=key) for each in (theirs, rest)
        ]
    assert [reply.status_code for reply in statuses] == [409, 200]


def test_a_connection_is_kept_and_one_that_was_closed_is_not_used(pool):
    callers = []

    def note_and_relay(caller):
        callers.append(caller)
        relay(pool, caller)

    with (
        listening(note_and_relay) as port,
        spinpool.Client(f"http://127.0.0.1:{port}", pool.token, patience=0) as client,
    ):
        wait_until(lambda: (before := len(callers), client.usage()) and len(callers) == before)
        callers[-1].shutdown(socket.SHUT_RDWR)
        assert client.usage().name == "admin"


def test_a_proxy_that_refuses_a_large_body_is_named():
    def refuse(caller):
        caller.recv(1000)
        caller.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    with listening(refuse) as port, pytest.raises(spinpool.TooLarge, match="proxy"):
        spinpool.Client(f"http://127.0.0.1:{port}", "token").sample(LARGE)


JSON = b"Content-Type: application/json\r\n"


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200\r\n" + JSON + b"CONTENT-LENGTH:2\r\n\r\n[]", None),
        (b"HTTP/1.0 200 OK\r\n" + JSON + b"\r\n[]", None),
        (
            b"HTTP/1.1 200 OK\r\n"
            + JSON
            + b"Transfer-Encoding: chunked\r\n\r\n1;a=b\r\n[\r\n1\r\n]\r\n0\r\nA: b\r\n\r\n",
            None,
        ),
        (b"HTTP/1.1 200 OK\r\n" + JSON + b"Content-Length: 9\r\n\r\n[]", "closed before"),
        (b"HTTP/1.1 200 OK\r\n" + JSON + b"Transfer-Encoding: chunked\r\n\r\n2\r\n[]\r\n", "closed before"),
        (b"HTTP/1.1 200 OK\r\n" + JSON, "closed before"),
        (b"", "closed before"),
        (b"-ERR unknown command\r\n", "Expected HTTP"),
        (b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n", "502 Bad Gateway"),
    ],
)
def test_each_framing_of_a_reply_is_read_and_a_broken_one_is_an_outage(reply, fault):
    with (
        listening(lambda caller: (caller.recv(65536), caller.sendall(reply))) as port,
        spinpool.Client(f"http://127.0.0.1:{port}", "token", patience=0) as client,
        pytest.raises(spinpool.PoolUnavailable, match=fault) if fault else nullcontext(),
    ):
        assert client.samplers() == {}


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl, to make a certificate")
def test_tls_is_verified_and_a_path_in_the_url_is_kept(tmp_path, monkeypatch):
    pem, seen = tmp_path / "pool.pem", []
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=pool -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", tmp_path / "key", "-out", pem], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(pem, tmp_path / "key")

    def answer_in_chunks(caller):
        with tls.wrap_socket(caller, server_side=True) as secure:
            while request := secure.recv(65536):
                seen.append(request.split()[1])
                head = (
                    b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n"
                )
                secure.sendall(head + b"2\r\n[]\r\n0\r\n\r\n")

    with listening(answer_in_chunks) as port:
        with pytest.raises(spinpool.PoolUnavailable, match="CERTIFICATE_VERIFY_FAILED"):
            spinpool.Client(f"https://127.0.0.1:{port}", "token", patience=0).samplers()
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        with pytest.raises(spinpool.PoolUnavailable, match="mismatch"):
            spinpool.Client(f"https://localhost:{port}", "token", patience=0).samplers()
        with spinpool.Client(f"https://127.0.0.1:{port}/lab/", "token", patience=0) as client:
            assert [client.samplers(), client.samplers()] == [{}, {}]
    assert seen == [b"/lab/v1/samplers"] * 2
