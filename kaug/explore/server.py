"""Serving the explorer on loopback, with Waitress."""

import errno
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from flask import Flask
from waitress.server import create_server

from kaug.explore import app, guard
from kaug.explore.documents import ServedIndex
from kaug.explore.judging.marks import MarksFile
from kaug.explore.served import ServedModels
from kaug.io import files, storage
from kaug.knowledge import choosing
from kaug.model.model import load
from kaug.model.store import MODEL
from kaug.runtime.errors import KaugError
from kaug.runtime.stopping import WAKING_SECONDS

USUAL_PORT = 8765
_ANY_PORT = 0
_PORTS_FOR_MARKS = range(20_000, 30_000)  # below those that the system hands out
_THREADS = 32  # most only wait for a search, so that completion never queues behind them
_MOST_CONNECTIONS = 500
_LARGEST_REQUEST = 4 << 20  # bytes
_FINISHING_SECONDS = 3  # for the requests that are under way at a stop


def _ports_to_try(port: int | None, marks: MarksFile) -> list[int]:
    """A browser keeps unsaved marks by port. So where any port will do, a marks file gets the same one each time."""
    port_for_marks = _PORTS_FOR_MARKS[int(marks.id, 16) % len(_PORTS_FOR_MARKS)]
    if port is None:
        return [USUAL_PORT, port_for_marks, _ANY_PORT]
    if port == _ANY_PORT:
        return [port_for_marks, _ANY_PORT]
    return [port]


def _listen(ports: list[int]) -> socket.socket:
    """A socket on the first of these ports that is free."""
    port, *fallbacks = ports
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        is_in_use = error.errno == errno.EADDRINUSE
        if is_in_use and fallbacks:
            return _listen(fallbacks)
        fault = "it is in use" if is_in_use else error.strerror
        raise KaugError(f"Can't listen on port {port}: {fault}. Choose another --port, or 0 for any.") from error


def _model_names(paths: Sequence[Path]) -> list[str]:
    """The models' file names, or their whole paths if the names are the same."""
    # Unlike `Path.resolve`, `abspath` lets a link keep its own name.
    names = [Path(os.path.abspath(files.existing(path))).name for path in paths]  # noqa: PTH100
    if len(set(names)) < len(names):
        return [str(path) for path in paths]
    return names


@contextmanager
def _server_thread(application: Flask, listener: socket.socket) -> Iterator[threading.Thread]:
    """On the main thread, Waitress would swallow the exception that a signal raises."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        application,
        sockets=[listener],
        threads=_THREADS,
        connection_limit=_MOST_CONNECTIONS,
        asyncore_use_poll=True,
        max_request_header_size=_LARGEST_REQUEST,
        max_request_body_size=_LARGEST_REQUEST,
    )
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        logging.getLogger("waitress").setLevel(logging.CRITICAL)  # it would complain that its socket has closed
        server.task_dispatcher.shutdown(timeout=_FINISHING_SECONDS)


def _is_index(path: Path) -> bool:
    folder = files.expanded(path)
    if not folder.is_dir() or storage.holds(folder, MODEL):
        return False
    from kaug.wmd.indexing.store import INDEX  # which loads Numba

    return storage.holds(folder, INDEX)


def _open(paths: Sequence[Path], names: list[str]) -> tuple[ServedModels, ServedIndex | None]:
    """The models among the paths, and the index if one is. An index that comes alone brings its own model."""
    name_of = dict(zip(paths, names, strict=True))
    index_paths = [path for path in paths if _is_index(path)]
    model_paths = [path for path in paths if path not in index_paths]
    if len(index_paths) > 1:
        raise KaugError(f"{names[0]} and {names[1]} are both indexes, and an explorer searches one. Leave one out.")
    index = None
    if index_paths:
        index = ServedIndex(name_of[index_paths[0]], index_paths[0], next(iter(model_paths), None))
        if not model_paths:
            return ServedModels([index.model_name], [index.whole_model()]), index
    return ServedModels([name_of[path] for path in model_paths], list(map(load, model_paths))), index


def serve(
    paths: Sequence[Path],
    port: int | None,
    marks: Path,
    ready: Callable[[str, int], None],
    lexicons: Sequence[str] = (),
) -> None:
    """Serve until a signal raises an exception in this thread. `ready` is called with the URL and port."""
    # A bad token, marks file, path or port is refused before the models are read, which may take long.
    token = guard.choose_token()
    marks_file = MarksFile(marks)
    marks_file.read()
    choosing.files_of(lexicons)
    names = _model_names(paths)
    with _listen(_ports_to_try(port, marks_file)) as listener:
        models, index = _open(paths, names)
        application = app.create(models, marks_file, token, index, lexicons)
        _, bound_port = listener.getsockname()
        with _server_thread(application, listener) as thread:
            ready(f"http://127.0.0.1:{bound_port}/?token={token}", bound_port)
            while thread.is_alive():
                thread.join(WAKING_SECONDS)
