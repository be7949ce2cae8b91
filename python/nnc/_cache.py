"""Compiled libraries, kept by the content of their model, their options and the compiler.

An entry is a folder that is filled under a temporary name and then renamed, so processes may race
and a failed compile leaves no entry. Which other files a model reads is known only once it has been
compiled, so a first entry lists them, and their contents go into the key of the library's entry.
"""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ._compiler import EXECUTABLE, CompileError, CompileOptions, run_compiler

_LIBRARY = "model.so"
_SOURCES = "sources.json"
_LONGEST_COMPILE_SECONDS = 24 * 3600


def _root() -> Path:
    if chosen := os.environ.get("NNC_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nnc", "models")


def _entry(*facts: object) -> Path:
    def encode(value: object) -> object:
        if isinstance(value, Mapping):
            return dict(value)
        array = np.asarray(value)
        return array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()

    text = json.dumps(facts, sort_keys=True, default=encode)
    return _root() / hashlib.sha256(text.encode()).hexdigest()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _toolchain() -> object:
    """The compiler, and the CPU that it compiles for by default."""
    with open("/proc/cpuinfo") as lines:
        cpu = {line for line in lines if line.startswith(("model name", "flags", "Features"))}
    status = EXECUTABLE.stat()
    return status.st_size, status.st_mtime_ns, sorted(cpu)


def _remove_abandoned_drafts() -> None:
    """A process that is killed leaves its draft."""
    for draft in _root().glob("draft-*"):
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - _LONGEST_COMPILE_SECONDS:
                shutil.rmtree(draft)


@contextmanager
def _draft() -> Iterator[Path]:
    _root().mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts()
    with tempfile.TemporaryDirectory(prefix="draft-", dir=_root()) as folder:
        yield Path(folder)


def _publish(draft: Path, entry: Path) -> None:
    try:
        draft.rename(entry)
    except OSError:
        if not entry.is_dir():
            raise
        # Another process wrote the same, or a cleaner of old files has taken some.
        for file in draft.iterdir():
            if not (entry / file.name).exists():
                file.rename(entry / file.name)


def _store(entry: Path, files: Mapping[str, bytes]) -> Path:
    if not all((entry / name).exists() for name in files):
        with _draft() as draft:
            for name, contents in files.items():
                (draft / name).write_bytes(contents)
            _publish(draft, entry)
    return entry


def store(files: Mapping[str, bytes]) -> Path:
    """Returns a folder that holds these files."""
    digests = {name: hashlib.sha256(contents).hexdigest() for name, contents in files.items()}
    return _store(_entry(digests), files)


def get_library(model: Path, options: CompileOptions) -> Path:
    """Returns the shared library for `model`, compiling it if the cache has none."""
    digest = _digest(model)
    listing = _entry(digest, model.name, options, _toolchain())

    def entry_for(sources: list[str]) -> Path:
        return _entry(listing.name, [_digest(model.parent / source) for source in sources])

    if (listing / _SOURCES).exists():
        entry = entry_for(json.loads((listing / _SOURCES).read_text()))
        if (entry / _LIBRARY).exists():
            return entry / _LIBRARY

    with _draft() as draft:
        read = run_compiler(model, draft / _LIBRARY, options)
        if _digest(model) != digest:
            raise CompileError(f"'{model}' changed while it was being compiled")
        sources = [os.path.relpath(path, model.parent) for path in read if not path.samefile(model)]
        entry = entry_for(sources)
        _publish(draft, entry)
    _store(listing, {_SOURCES: json.dumps(sources).encode()})
    return entry / _LIBRARY
