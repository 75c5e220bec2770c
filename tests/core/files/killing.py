"""Kills a process that is capturing and reconstructing, then checks that its experiment kept its word."""

import multiprocessing
import random
import time

import numpy as np

from dcod_core import Frame
from dcod_core.files.experiment import Experiment
from dcod_core.files.results import read_result
from tests.core.files.samples import OPTICS, noise, result_of

SHAPE = (96, 128)


def operate(folder, seed, acknowledge, count=10**6):
    """Each capture is named after the seed of its pixels."""
    experiment = Experiment(folder, create=True)
    for name in range(seed * 1000, seed * 1000 + count):
        capture = experiment.add_capture(Frame(counts=noise(SHAPE, seed=name)), OPTICS, name=str(name))
        acknowledge.send(("capture", capture.number, str(name)))
        result = experiment.add_result(capture.number, result_of(experiment.frame(capture.number)))
        acknowledge.send(("result", result.origin.path, result.origin.sha256))
        experiment.relabel(capture.number, note="seen")
        acknowledge.send(("note", capture.number, "seen"))
        experiment.thumbnail(capture.number)


def start(folder, seed, count=10**6):
    """The process and the pipe on which it acknowledges."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "filelock", "importlib.metadata", "PIL.PngImagePlugin"])
    heard, said = context.Pipe(duplex=False)
    process = context.Process(target=operate, args=(folder, seed, said, count), daemon=True)
    process.start()
    said.close()
    return process, heard


def drain(heard):
    messages = []
    with heard:
        try:
            while True:
                messages.append(heard.recv())
        except EOFError:
            return messages


def kill_repeatedly(folder, kills, seed=0):
    """All that was acknowledged before the kills."""
    moments, acknowledged = random.Random(seed), []
    for turn in range(kills):
        process, heard = start(folder, turn)
        acknowledged += [heard.recv() for _ in range(4)]
        began = time.perf_counter()
        acknowledged += [heard.recv() for _ in range(3)]
        time.sleep(moments.random() * (time.perf_counter() - began))  # anywhere in one round
        process.kill()
        process.join()
        acknowledged += drain(heard)
    return acknowledged


def check(folder, acknowledged):
    """Everything acknowledged is there, and everything that is there is whole."""
    experiment = Experiment(folder)
    found = set()
    for capture in experiment.captures():
        assert np.array_equal(experiment.frame(capture.number).counts, noise(SHAPE, seed=int(capture.name)))
        assert experiment.thumbnail(capture.number).std() > 0
        found |= {("capture", capture.number, capture.name), ("note", capture.number, capture.note)}
    for paths in experiment.results().values():
        found |= {("result", str(path), read_result(path).origin.sha256) for path in paths}
    assert not experiment.problems
    assert found >= set(acknowledged)
