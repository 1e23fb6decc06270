"""Who may use the server, and what the command refuses."""

import mimetypes
import socket
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

import freddie_core as fc


def test_the_server_answers_only_its_own_page_on_this_machine(served, client):
    address = urlsplit(served.url)
    listening = [c.laddr.ip for c in psutil.Process().net_connections() if c.laddr.port == address.port]
    assert set(listening) == {"127.0.0.1"}

    def status(url, **headers):
        return httpx.get(url, headers=headers, trust_env=False).status_code

    state = f"{served.url}api/orbit?time=1366254000"
    assert status(state) == status(state, Host="localhost:9000", Origin="http://localhost:9000") == 200
    assert status(state, Host="example.org") == status(state, Origin="http://example.org") == 403
    assert status(state, Origin="null") == status(state, Origin="http://127.0.0.1:1") == 403
    for path in ("/", "/api/orbit?time=1366254000", f"/{'0' * 32}/api/orbit?time=1366254000", address.path[:-2] + "/"):
        assert status(f"http://{address.netloc}{path}") == 403
    assert status(f"{served.url}main.js") == 200
    assert status(f"{served.url}%2e%2e/server.py") == status(f"{served.url}..%2fserver.py") == 404
    assert client.http.post("export", json={"what": "/../x.csv"}).status_code == 400
    assert client.http.get("curves/field", params={"start": 0, "stop": 10**9, "bins": 10}).status_code == 400


def test_the_page_has_its_types_whatever_the_system_says_of_them(served, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    for name, kind in (("main.js", "text/javascript"), ("style.css", "text/css"), ("", "text/html")):
        assert httpx.get(served.url + name, trust_env=False).headers["content-type"].startswith(kind)


def test_a_review_that_cannot_start_says_why(freddie, measurements, tmp_path):
    assert "run `freddie predict` first" in freddie("review", "--no-browser").refusal
    measurements.write_csv(path := tmp_path / "orbits.csv")
    freddie("predict", path, "--out", tmp_path / "crossings.csv")
    assert "--planet goes with measurements" in freddie("review", "--planet", "earth").refusal
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in freddie("review", "--port", taken.getsockname()[1]).refusal
    assert "already reads" in freddie("review", path, "--out", path).refusal
    path.unlink()
    with pytest.raises(fc.InputError, match="it is gone"):
        fc.review(tmp_path / "crossings.csv")
