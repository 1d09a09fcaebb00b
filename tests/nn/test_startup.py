import os

import rlcourse as rl
from rlcourse.nn.startup import quieten_later


def threads():
    return [os.environ.get(f"TF_NUM_{kind}OP_THREADS") for kind in ("INTRA", "INTER")]


def test_a_worker_has_one_thread_even_if_its_parent_has_the_computer_alone(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    rl.import_quietly()
    assert threads() == ["1", None]
    quieten_later()
    rl.import_quietly()  # As a notebook does while it is graded.
    assert threads() == ["1", "1"]


def test_the_users_own_choices_stay(monkeypatch):
    monkeypatch.setattr(os, "environ", {"TF_NUM_INTRAOP_THREADS": "4", "XLA_FLAGS": ""})
    rl.compiled(abs)
    assert (threads(), os.environ["XLA_FLAGS"]) == (["4", None], "")
