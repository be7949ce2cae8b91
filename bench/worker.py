"""Holds an engine in a process of its own, since the peers' libraries crash beside each other."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import Any, Self

from cases import Case
from engines import Engine, Settings

_engine: Engine


def _create(kind: type[Engine], case: Case, settings: Settings) -> None:
    global _engine
    _engine = kind(case, settings)


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_engine, method)(*arguments)


class Worker:
    def __enter__(self) -> Self:
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        return self

    def __exit__(self, *_: object) -> None:
        self._process.shutdown()

    def create(self, kind: type[Engine], case: Case, settings: Settings) -> None:
        self._process.submit(_create, kind, case, settings).result()

    def call(self, method: str, *arguments: Any) -> Any:
        return self._process.submit(_call, method, *arguments).result()
