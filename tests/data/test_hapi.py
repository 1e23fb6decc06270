import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

import freddie_core
from freddie_core import registry
from freddie_core.io import downloading
from freddie_core.io.reading import read_recording
from freddie_core.read_options import ReadOptions
from helpers import at

DAY = at("2019-03-01")
CADENCE = 60


def on_a_circle(planet, time, radii):
    radius = radii * planet.radius
    angle = np.sqrt(planet.gravity / radius**3) * (time - DAY)
    return radius * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])


def field_at(time):
    return np.column_stack([5 + np.sin(time / 700), 3 * np.cos(time / 900), 20 + np.sin(time / 333)])


def described(name, planet):
    """A parameter as CDAWeb gives it, and its values."""
    lower = name.lower()
    if "dens" in lower or lower.startswith("n_"):
        return {"units": "cm^-3"}, lambda time: 7 + 0.01 * np.sin(time)[:, None]
    if "velocity" in lower or "bulkv" in lower or lower.startswith("v_"):
        return {"units": "km/s", "size": [3]}, lambda time: [-300, 400, 0] + 0.01 * np.sin(time)[:, None]
    is_field, unit = not any(word in lower for word in ("pos", "_r_")) and not lower.startswith("xyz"), 1
    if lower.startswith("xyz"):
        unit = planet.radius

    def values(time):
        vectors = field_at(time) if is_field else on_a_circle(planet, time, 3 * planet.magnetopause.standoff) / unit
        return np.column_stack([vectors, np.linalg.norm(vectors, axis=1)]) if "mms" in lower else vectors

    return {"units": "nT" if is_field else "km" if unit == 1 else "Re", "size": [3 + ("mms" in lower)]}, values


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, server = urlsplit(self.path), self.server
        endpoint, query = address.path.rpartition("/")[2], dict(parse_qsl(address.query))
        answer = {"HAPI": "2.0", "status": {"code": 1200, "message": "OK"}}
        if endpoint == "catalog":
            answer["catalog"] = [{"id": name} for name in server.datasets]
        elif endpoint == "capabilities":
            answer["outputFormats"] = ["csv"]
        elif endpoint == "info":
            clock = {"name": "Time", "type": "isotime", "units": "UTC", "length": 24, "fill": None}
            own = [
                {"name": name, "type": "double", "fill": "-1.0E31", **described(name, server.planet)[0]}
                for name in server.datasets[query["id"]]
            ]
            answer |= {"startDate": "2019-01-01T00:00:00Z", "stopDate": server.stop, "parameters": [clock, *own]}
        else:
            return self.rows(query)
        self.reply(200, json.dumps(answer))

    def rows(self, query):
        self.server.requests.append((query["id"], query["time.min"][:10]))
        time = np.arange(at(query["time.min"][:-1]), at(query["time.max"][:-1]), CADENCE)
        values = np.hstack([described(name, self.server.planet)[1](time) for name in query["parameters"].split(",")])
        stamps = np.datetime_as_string(time.astype("datetime64[s]"), "ms")
        table = "".join(f"{stamp}Z,{','.join(map(str, row))}\n" for stamp, row in zip(stamps, values, strict=True))
        script = self.server.scripts.get(query["time.min"][:10], [])
        trouble = script.pop(0) if script else None
        if trouble == "silent":
            return self.server.closing.wait(5)
        bodies = {
            "empty": "",
            "1201": '{"HAPI": "2.0", "status": {"code": 1201, "message": "OK - no data for time range"}}',
            "page": "<html>down for maintenance</html>\n",
            "cut": table[:1_000],
        }
        return self.reply(503 if trouble == 503 else 200, bodies.get(trouble, table))

    def reply(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(downloading, "_FIRST_PAUSE", 0.01)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.datasets, server.planet = {"PROBE": ["B_GSE", "pos_GSE", "N_i"]}, registry.planets["earth"]
        server.scripts, server.requests, server.closing = {}, [], threading.Event()
        server.stop, server.url = "2019-04-01T00:00:00Z", f"http://127.0.0.1:{server.server_port}/hapi"
        monkeypatch.setenv("FREDDIE_HAPI_URL", server.url)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.mark.parametrize(
    ("spacecraft", "archive", "planet", "has_plasma"),
    [
        ("thb", "themis-b", "earth", True),
        ("MMS 2", "mms2", "earth", True),
        ("c1", "cluster-1", "earth", True),
        ("cluster4", "cluster-4", "earth", True),
        ("goes10", "goes-10", "earth", False),
        ("GOES-16", "goes-16", "earth", False),
        ("maven", "maven", "mars", True),
    ],
)
def test_a_named_spacecraft_is_read_as_it_arrives(server, spacecraft, archive, planet, has_plasma):
    server.planet, datasets = registry.planets[planet], registry.archives[archive].hapi
    # CDAWeb parts a dataset whose parameters have several clocks.
    server.datasets = {name if "@" in name else f"{name}@1": wanted for name, wanted in datasets.items()}
    server.datasets = {f"{name}@0": ["other"] for name in datasets if "@" not in name} | server.datasets
    folder = freddie_core.download("2019-03-01T02:00", "2019-03-01T08:00", spacecraft=spacecraft)

    with read_recording(folder, ReadOptions()) as recording:
        assert (recording.planet.name, recording.skipped) == (planet, [])
        tick = (DAY + 5 * 3_600) // recording.planet.tick
        row = dict(zip(recording.channels, recording.read(tick, tick + 1).values[0], strict=True))
    time = np.array([DAY + 5 * 3_600])
    np.testing.assert_allclose([row["bx"], row["by"], row["bz"]], field_at(time)[0], atol=0.1)
    assert row["x"] == pytest.approx(
        on_a_circle(server.planet, time, 3 * server.planet.magnetopause.standoff)[0, 0], rel=0.02
    )
    assert [row.get("density"), row.get("speed")] == (pytest.approx([7, 500], rel=0.01) if has_plasma else [None] * 2)


def test_any_dataset_comes_once_and_days_without_data_are_named(freddie, server):
    server.scripts = {"2019-03-02": ["empty"], "2019-03-03": ["1201"]}
    given = ("--server", server.url, "--dataset", "PROBE", "--parameters", "pos_GSE,B_GSE", "--json")
    result = freddie("download", "2019-03-01", "2019-03-04", *given).json
    assert (result["fetched"], result["absent"]) == (["2019-03-01", "2019-03-04"], ["2019-03-02", "2019-03-03"])
    with read_recording(result["cache"], ReadOptions()) as recording:
        assert "density" not in recording.channels and len(recording.spans()) == 2
    server.requests.clear()
    assert freddie("download", "2019-03-04", *given).json["cached"] == ["2019-03-04"] and not server.requests


def test_a_day_that_was_still_growing_is_fetched_again(freddie, server):
    for server.stop in ("2019-03-01T06:00:00Z", "2019-03-05T00:00:00Z"):
        result = freddie("download", "2019-03-01", "--dataset", "PROBE", "--json").json
        assert result["fetched"] == ["2019-03-01"]
    with read_recording(result["cache"], ReadOptions()) as recording:
        assert recording.measured_ticks() * 12 == pytest.approx(86_400, abs=120)


@pytest.mark.parametrize("trouble", [503, "page", "cut", "silent"])
def test_a_failure_is_retried_and_leaves_no_file(freddie, server, workspace, trouble):
    server.scripts, hook = {"2019-03-01": [trouble] * 9, "2019-03-02": [trouble]}, sys.excepthook
    result = freddie("download", "2019-03-01", "2019-03-02", "--dataset", "PROBE", "--timeout", 0.3, "--retries", 1)
    assert result.status == 1 and "2019-03-01" in result.err and sys.excepthook is hook
    assert [path.name[:8] for path in workspace.rglob("*.csv")] == ["20190302"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--spacecraft", "voyager"], "THEMIS B"),
        (["--spacecraft", "thb"], "has no dataset THB_L2_FGM"),
        (["--dataset", "PROBE", "--parameters", "B"], "it has B_GSE, pos_GSE, N_i"),
        (["--dataset", "PROBE", "--spacecraft", "thb"], "only one"),
    ],
)
def test_wrong_names_are_refused_with_the_choices(freddie, server, flags, cause):
    assert cause in freddie("download", "2019-03-01", *flags).refusal
