"""`upwell sql` on a pseudo-terminal."""

import os
import re

import pexpect
import pytest

PROMPT = "upwell> "
ENDLESS = "SELECT sum(hash(i)) FROM range(1000000000000000) t(i);"
PROGRESS = re.compile(r"\d\.\d s")
UP, LEFT = "\x1b[A", "\x1b[D"


@pytest.fixture
def start(tmp_path):
    started = []

    def spawn(*arguments):
        environment = {**os.environ, "HOME": str(tmp_path), "TERM": "xterm"}
        command = ["sql", str(tmp_path / "lake"), *arguments]
        started.append(pexpect.spawn("upwell", command, env=environment, encoding="utf-8", timeout=120))
        return started[-1]

    yield spawn
    for shell in started:
        shell.close(force=True)


@pytest.fixture
def shell(start):
    shell = start()
    shell.expect(PROMPT)
    return shell


def answer(shell, keys):
    shell.sendline(keys)
    shell.expect(r"Time: [\d.]+ m?s")
    printed = shell.before
    shell.expect(PROMPT)
    return printed


def exit_status(shell):
    shell.expect(pexpect.EOF)
    return shell.wait()


def test_a_statement_spans_lines(shell):
    shell.sendline("SELECT length('a;")
    shell.expect_exact("...> ")
    assert " 4004 " in answer(shell, "ż') *\t1001;")


def test_editing_and_history_that_outlives_the_shell(start, shell):
    assert " 1200 " in answer(shell, f"SELECT 6 * 20;{LEFT}0\x05")
    shell.sendeof()
    assert exit_status(shell) == 0
    again = start()
    again.expect(PROMPT)
    assert " 1200 " in answer(again, UP)


def test_an_error_does_not_end_the_shell(shell):
    shell.sendline("SELECT nope;")
    shell.expect("Binder Error")
    shell.expect(PROMPT)
    assert " 42 " in answer(shell, "SELECT 6 * 7;")


def test_ctrl_c_cancels_a_statement_that_shows_progress(shell):
    answer(shell, "CREATE TABLE t (n DOUBLE);")
    shell.sendline(f"INSERT INTO t {ENDLESS} DROP TABLE t;")
    shell.expect(PROGRESS)
    shell.sendintr()
    shell.expect("INTERRUPT")
    shell.expect(PROMPT)
    assert " 1000 " in answer(shell, "SELECT count(*) + 1000 FROM t;")


def test_ctrl_c_discards_what_was_typed(shell):
    shell.sendline("SELECT 'never")
    shell.expect_exact("...> ")
    shell.send("finished")
    shell.expect("finished")
    shell.sendintr()
    shell.expect(PROMPT)
    assert " 42 " in answer(shell, "SELECT 6 * 7;")


def test_ctrl_c_fails_a_script(start):
    script = start("-c", ENDLESS)
    script.expect(PROGRESS)
    script.sendintr()
    script.expect("INTERRUPT")
    assert exit_status(script) == 1


def test_a_long_table_fits_the_screen(shell):
    printed = answer(shell, "FROM range(1000);")
    assert "1000 rows" in printed
    assert printed.count("\n") < 60


def test_the_prompt_shows_a_transaction(shell):
    shell.sendline("BEGIN;")
    shell.expect_exact("upwell*> ")
    answer(shell, "ROLLBACK;")


def test_help_and_exit(shell):
    shell.sendline("help")
    shell.expect("Ctrl-D")
    shell.expect(PROMPT)
    shell.sendline("exit")
    assert exit_status(shell) == 0
