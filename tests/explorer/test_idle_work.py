"""Work that nobody waits for."""

import queue
from functools import partial

from peaklens.session.link import Link
from peaklens.session.session import Session


class SteppedLink(Link):
    """Holds each call until the test makes it."""

    is_live = True

    def __init__(self):
        self.posted, self.timers = queue.SimpleQueue(), []

    def post(self, call):
        self.posted.put(call)

    def later(self, call, milliseconds):
        self.timers.append(call)


def test_idle_tasks_wait_for_a_job_and_then_all_run():
    link, done = SteppedLink(), []
    session = Session(link=link)
    session.jobs.run("result", lambda _: "job", done.append)
    session.run_when_idle([partial(done.append, name) for name in "ab"], after=0)
    for _ in range(5):
        link.timers.pop()()
    assert done == []
    while session.jobs.names:
        link.posted.get(timeout=60)()
    while link.timers:
        link.timers.pop()()
    assert done == ["job", "a", "b"]
