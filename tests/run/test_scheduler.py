"""The scheduler, on jobs that only count."""

import threading

import pytest
from project import wait_until

from pytest_perspectivegap.run.scheduler import Scheduler


def jobs(count, work):
    return {str(number): lambda number=number: work(number) for number in range(count)}


def test_as_many_jobs_run_at_once_as_there_are_threads():
    together = threading.Barrier(3, timeout=60)
    scheduler = Scheduler(jobs(6, lambda number: (together.wait(), number)[1]), 3)
    assert [scheduler.result(str(number)) for number in range(6)] == list(range(6))


def test_a_jobs_exception_is_raised_to_whoever_asks_for_it():
    scheduler = Scheduler(jobs(2, lambda number: 1 / number), 1)
    with pytest.raises(ZeroDivisionError):
        scheduler.result("0")
    assert scheduler.result("1") == 1


def test_with_fail_fast_a_job_keeps_its_place_until_it_is_released():
    begun = []
    scheduler = Scheduler(jobs(9, begun.append), 2, fail_fast=True)
    scheduler.wait_until_idle()
    assert sorted(begun) == [0, 1]
    scheduler.release("0")
    scheduler.wait_until_idle()
    assert sorted(begun) == [0, 1, 2]
    scheduler.cancel()


def test_with_fail_fast_a_job_that_is_asked_for_out_of_turn_skips_those_before_it():
    begun = []
    scheduler = Scheduler(jobs(9, lambda number: begun.append(number) or number), 2, fail_fast=True)
    scheduler.wait_until_idle()
    assert scheduler.result("7") == 7
    scheduler.wait_until_idle()
    assert sorted(begun) == [0, 1, 7]
    scheduler.cancel()


def test_nobody_waits_for_a_job_that_has_been_released():
    scheduler = Scheduler(jobs(2, str), 1, fail_fast=True)
    scheduler.release("1")
    assert scheduler.result("1") is None


def test_a_job_that_is_released_or_cancelled_before_its_turn_never_runs():
    begun, proceed = [], threading.Semaphore(0)
    scheduler = Scheduler(jobs(4, lambda number: (begun.append(number), proceed.acquire())), 1)
    scheduler.release("1")
    proceed.release()
    wait_until(lambda: len(begun) == 2)
    scheduler.cancel()
    proceed.release()
    scheduler.wait_until_idle()
    assert begun == [0, 2]


def test_jobs_that_disturb_each_other_are_run_again_one_at_a_time():
    together, runs = threading.Barrier(2, timeout=60), []

    def work(number):
        runs.append(number)
        if runs.count(number) == 1 and number < 2:
            together.wait()
            return "disturbed"
        return number

    scheduler = Scheduler(jobs(4, work), 2, needs_to_run_alone=lambda value: value == "disturbed")
    assert [scheduler.result(str(number)) for number in range(4)] == [0, 1, 2, 3]
