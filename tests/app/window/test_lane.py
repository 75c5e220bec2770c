import threading

import pytest

from dcod_app.window.workers.lane import Lane


@pytest.fixture
def held_lane(qtbot):
    lane, gate = Lane("test"), threading.Event()
    lane.submit(lambda _: gate.wait())
    yield lane, gate
    gate.set()
    lane.close()
    lane.wait()


def test_only_the_newest_task_of_a_topic_runs_and_answers_come_in_order_on_this_thread(qtbot, held_lane):
    (lane, gate), answers = held_lane, []

    def note(answer):
        answers.append((answer, threading.current_thread() is threading.main_thread()))

    for number in range(3):
        lane.submit(lambda _, number=number: number, note, topic="slider")
    assert lane.submit(lambda _: "withdrawn", note).withdraw()
    lane.submit(lambda _: "forgotten", note, topic="old")
    lane.forget("old")
    lane.submit(lambda _: 1 / 0, failed=lambda error: note(type(error)))
    gate.set()
    qtbot.waitUntil(lambda: len(answers) == 2, timeout=60_000)
    assert answers == [(2, True), (ZeroDivisionError, True)]


def test_waiting_work_is_still_done_on_closing(held_lane):
    (lane, gate), seen = held_lane, []
    lane.submit(lambda task: seen.append(task.stopped.is_set()))
    lane.close()
    gate.set()
    lane.wait()
    assert seen == [True]


def test_an_answer_that_is_already_on_its_way_can_be_forgotten(qtbot, held_lane):
    (lane, gate), answers, passed = held_lane, [], threading.Event()
    lane.submit(lambda _: "the last sample", answers.append, topic="subject")
    lane.submit(lambda _: passed.set(), answers.append)
    gate.set()
    passed.wait()
    lane.forget("subject")
    qtbot.waitUntil(lambda: bool(answers), timeout=60_000)
    assert answers == [None]
