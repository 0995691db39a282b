"""`--help`, as a terminal of 80 columns shows it."""

import re

from tests.support.pools import run_command

# An option, with its placeholder if it has one, and then no description on that line or the next.
UNEXPLAINED = re.compile(r"^  --\S+( \S+)?( +\[.*|\n(?! {8}\s*[^\s[]))", re.M)


def helps(*words):
    """That of a command, and of every command under it."""
    text = run_command(*words, "--help", env={"COLUMNS": "80"}, check=True).stdout
    yield " ".join(("spinpool", *words)), text
    if "COMMAND" in text.partition("\n")[0]:
        for name in re.findall(r"^  ([a-z][a-z-]*)  +[A-Z]", text, re.M):
            yield from helps(*words, name)


def test_every_command_has_an_example_and_explains_each_option():
    found = dict(helps())
    assert {"spinpool up", "spinpool ocean-config", "spinpool users rotate"} < found.keys()
    for command, text in found.items():
        assert re.search(rf"^  Examples?:\n(    .*\n)*    .*{command}", text, re.M), command
        assert not UNEXPLAINED.search(text), command
        assert max(map(len, text.splitlines())) <= 80, command
