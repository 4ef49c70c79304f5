"""Starting the explorer, and who may use it."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from urllib.request import Request, urlopen

import pytest

from kaug import KaugError
from kaug.explore import app, guard, server
from kaug.explore.judging.marks import MarksFile
from tests.explore.api_client import TOKEN
from tests.support.explorers import FIRST

SIGNALLED_IN_A_THREAD = """
import signal, threading
from kaug import cli
from kaug.cli import explore

explore._announce = lambda *_: threading.Timer(0.5, signal.raise_signal, [signal.SIGTERM]).start()
cli.main()
"""
SIGNALLED_WHILE_SAVING = """
import os, signal, time
from kaug import cli
from kaug.explore.judging.marks import MarksFile

def signalling(file, table, write=MarksFile._write):
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(1)
    write(file, table)

MarksFile._write = signalling
cli.main()
"""


def test_the_token_guards_every_route(client, marks):
    stranger = client.application.test_client()
    rules = list(client.application.url_map.iter_rules())
    assert len(rules) > 15
    for rule in rules:
        for token in ("x", TOKEN[:-1], TOKEN + "x", "é"):
            path = rule.build({"view": "map", "token": token, "name": "app.js"}, append_unknown=False)[1]
            for method in rule.methods:
                for how in ({}, {"query_string": {"token": token}}, {"headers": {"Authorization": f"Bearer {token}"}}):
                    response = stranger.open(path, method=method, **how)
                    assert response.status_code == 403
                    assert f"{TOKEN}/" not in response.text
    assert stranger.get("/nowhere").status_code == 403
    assert stranger.get(f"/api/about?token={TOKEN}").status_code == 200
    with stranger.get(f"/static/{TOKEN}/app.js") as response:
        assert (response.status_code, response.mimetype) == (200, "text/javascript")
    assert not marks.path.exists()


@pytest.mark.parametrize(
    "pasted", ["http://node:1/map?item=a&token={}&top=5", "'/?token={}' Open that address;", "{}\n"]
)
def test_a_pasted_token_leads_to_a_clean_address_on_the_same_host(client, pasted):
    stranger = client.application.test_client()
    query = {"item": "é", "token": pasted.format(TOKEN)}
    assert stranger.get("/map", query_string=query).location == f"/map?item=%C3%A9&token={TOKEN}"
    assert stranger.get("/api/map", query_string=query).status_code == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9999", 200),
        ("127.0.0.1:1", 200),
        ("[::1]:8000", 200),
        ("site.test", 421),
        ("localhost.site.test:80", 421),
    ],
)
def test_only_loopback_names_are_served_on_any_port(client, host, status):
    response = client.get("/", headers={"Host": host})
    assert response.status_code == status
    policy = response.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


def test_a_start_that_cant_work_is_refused(tmp_path, stored, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(KaugError, match="it is in use"):
        server.serve([stored], taken.getsockname()[1], tmp_path / "marks.json", print)
    monkeypatch.delenv("KAUG_TOKEN", raising=False)
    assert guard.choose_token() != guard.choose_token()
    monkeypatch.setenv("KAUG_TOKEN", "short")
    with pytest.raises(KaugError, match="no safe token"):
        server.serve([stored], 0, tmp_path / "marks.json", print)


def test_a_link_to_a_model_gives_it_its_name(tmp_path, monkeypatch):
    def stop(models, *_):
        raise InterruptedError(*models.names)

    FIRST.save(tmp_path / "model-0123.zarr")
    (tmp_path / "plain.zarr").symlink_to("model-0123.zarr")  # as in a study's folder
    monkeypatch.setattr(app, "create", stop)
    with pytest.raises(InterruptedError, match=r"^plain\.zarr$"):
        server.serve([tmp_path / "plain.zarr"], 0, tmp_path / "marks.json", print)


def test_a_signal_that_another_thread_takes_stops_the_explorer(tmp_path, stored):
    line = [sys.executable, "-c", SIGNALLED_IN_A_THREAD, "explore", stored, "--port", "0"]
    ended = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=False)
    assert (ended.returncode, ended.stderr) == (128 + signal.SIGTERM, "Stopped.\n")


def test_a_stopped_explorer_finishes_the_mark_that_it_is_saving(tmp_path):
    FIRST.save(tmp_path / "first.zarr")
    [(answer, _)] = FIRST.ask("objects", "eat", 1)
    mark = {"judge": "ada", "ask": "objects", "item": "eat", "answer": answer, "right": True}
    line = [sys.executable, "-c", SIGNALLED_WHILE_SAVING, "explore", "first.zarr", "--marks=marks.json", "--port=0"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as explorer:
        address = explorer.stdout.readline().strip().replace("/?", "/api/marks?")
        request = Request(address, json.dumps(mark).encode(), {"Content-Type": "application/json"})
        with suppress(OSError):  # the explorer may end before it has sent its answer
            urlopen(request, timeout=60).close()
    assert explorer.returncode == 128 + signal.SIGTERM
    assert [saved.answer for saved in MarksFile(tmp_path / "marks.json").read()] == [answer]
    assert not list(tmp_path.glob("*.lease"))
