"""The JSON API and OFREP, on one real server."""

import csv
import io
import json
import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote
from uuid import uuid4

import httpx
import pytest
from serving import ADMIN_KEY, CLIENT_KEY, NEVER, Server

import acebandits as ace
from acebandits.limits import MAX_REQUEST_BATCH, MAX_REQUEST_BYTES

ALL, FLAGS = "/v1/experiments", "/ofrep/v1/evaluate/flags"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served") / "shop.db", tick=NEVER) as running:
        yield running
        assert running.log() == ""


@pytest.fixture
def create(server):
    def create(name=None, arms=("a", "b"), **settings):
        name = name or uuid4().hex
        response = server.admin.post(ALL, json={"name": name, "arms": arms, **settings})
        assert response.status_code == 201, response.text
        return f"{ALL}/{quote(name, safe='')}"

    return create


def flag(server, path, **context):
    return server.client.post(path.replace(ALL, FLAGS), json={"context": context})


def test_from_create_to_delete(server, create):
    path = create("a/b? 100% <é>", values={"b": {"size": 2}}, window="1h", cap=100, planned=1000, update_every="1d")
    first = server.client.post(f"{path}/decisions", json={"unit": 17, "available": ["b"]}).json()
    assert (first["arm"], first["value"], first["probability"]) == ("b", {"size": 2}, 1)
    again, other = server.client.post(f"{path}/decisions/batch", json={"units": ["17", "18"]}).json()["decisions"]
    assert (again, other["id"][-2:]) == (first, "-1")
    assert len(server.client.post(f"{path}/decisions/batch", json={"count": 3}).json()["decisions"]) == 3

    order = {"unit": "17", "reward": 30, "event": "A"}
    assert [server.client.post(f"{path}/rewards", json=order).json()["new"] for _ in range(2)] == [1, 0]
    batch = {"rewards": [order, order | {"unit": "nobody"}, order | {"event": 2}]}
    assert server.client.post(f"{path}/rewards/batch", json=batch).json() == {"new": 1, "unknown": [1]}
    arms = server.admin.post(f"{path}/arms", json={"add": ["c"], "retire": ["b"], "values": {"c": True}}).json()["arms"]
    assert [(arm["value"], arm["retired"]) for arm in arms] == [("a", False), ({"size": 2}, True), (True, False)]

    for action, body, value in (("stop", {}, "a"), ("roll-out", {"arm": "c"}, True), ("resume", {}, "a")):
        assert server.admin.post(f"{path}/{action}", json=body).status_code == 200
        assert flag(server, path, targetingKey="17").json()["value"] == value
    with ace.Experiment.open(server.database, name="a/b? 100% <é>", clock=lambda: 4e9) as shop:
        shop.catch_up()
        expected = json.loads(json.dumps(shop.status(confidence=0.9).to_dict()))
    assert server.admin.get(path, params={"confidence": 0.9}).json() == expected

    def logged():
        rows = list(csv.DictReader(io.StringIO(server.admin.get(f"{path}/export").text)))
        return [(row["unit"], row["reward"]) for row in rows[:2]]

    assert logged() == [("17", "60.0"), ("18", "0.0")]
    assert server.admin.post("/v1/erasures", json={"units": [17], "experiment": "a/b? 100% <é>"}).json() == {
        "erased": 1
    }
    assert logged() == [("", "60.0"), ("18", "0.0")]

    assert server.admin.delete(path).status_code == 200
    assert flag(server, path, targetingKey="18").status_code == 404
    create("a/b? 100% <é>", ["new"])
    assert flag(server, path, targetingKey="18").json()["variant"] == "new"


def test_requests_that_share_a_commit_share_no_errors(server, create):
    paths = [create(), create(policy="uniform")]

    def visit(number):
        path, unit = paths[number % 2], number % 40
        with server.with_key(CLIENT_KEY) as client:
            arm = client.post(path.replace(ALL, FLAGS), json={"context": {"targetingKey": str(unit)}}).json()["variant"]
            assert client.post(f"{path}/rewards", json={"unit": "nobody", "reward": 1}).status_code == 404
            return unit, arm, client.post(f"{path}/rewards", json={"unit": unit, "reward": 1}).json()["new"]

    with ThreadPoolExecutor(16) as pool:
        visits = list(pool.map(visit, range(120)))
    assert len({(unit, arm) for unit, arm, _ in visits}) == sum(new for *_, new in visits) == 40
    assert [server.admin.get(path).json()["decisions"] for path in paths] == [20, 20]


def test_a_bulk_evaluation_enrols_only_where_it_is_asked_to(server, create):
    unit = uuid4().hex
    paths = {name: create(f"bulk-{name}") for name in ("seen", "asked", "unseen", "ended")}
    seen = flag(server, paths["seen"], targetingKey=unit, country="NO").json()
    server.admin.post(f"{paths['ended']}/roll-out", json={"arm": "b"})
    found = flag(server, ALL, targetingKey=unit, experiments=["bulk-asked", "bulk-none"]).json()["flags"]
    flags = {each["key"].removeprefix("bulk-"): each for each in found if each["key"].startswith("bulk-")}
    assert (flags.keys(), flags["seen"]) == ({"seen", "asked", "ended", "none"}, seen)
    assert (flags["ended"]["value"], flags["none"]["errorCode"]) == ("b", "FLAG_NOT_FOUND")
    assert [server.admin.get(path).json()["decisions"] for path in paths.values()] == [1, 1, 0, 0]


def test_contexts_reach_the_experiment(server, create):
    path = create(features={"device": ["mobile", "desktop"]})
    assert flag(server, path, targetingKey="1", device="mobile", email="zoe@example.com").status_code == 200
    assert flag(server, path, targetingKey="2", device=3).json()["errorCode"] == "INVALID_CONTEXT"
    assert "'device'" in server.client.post(f"{path}/decisions", json={"context": {"devise": "mobile"}}).json()["error"]
    server.client.post(f"{path}/decisions", json={"context": {"device": "desktop"}})
    server.client.post(f"{path}/decisions/batch", json={"contexts": [None, {"device": "mobile"}]})
    rows = csv.DictReader(io.StringIO(server.admin.get(f"{path}/export").text))
    assert [row["context:device"] for row in rows] == ["mobile", "desktop", "", "mobile"]
    assert "feature device" in server.admin.get(path[3:]).text


def test_attributes_come_as_any_sdk_sends_them(server, create):
    path = create(features={"tier": [1, 2, 3]})
    assert flag(server, path, targetingKey="1", tier=2.0).status_code == 200
    assert flag(server, path, targetingKey="2", tier=2.5).status_code == 400
    assert flag(server, ALL, targetingKey="3", experiments=None).status_code == 200
    assert next(csv.DictReader(io.StringIO(server.admin.get(f"{path}/export").text)))["context:tier"] == "2"


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a second loopback address")
def test_a_proxy_on_another_machine_gets_a_secure_cookie(server):
    headers = {"X-Forwarded-Proto": "https"}
    with httpx.Client(transport=httpx.HTTPTransport(local_address="127.0.0.2"), trust_env=False) as proxy:
        response = proxy.post(f"{server.url}/sign-in", data={"key": ADMIN_KEY}, headers=headers)
    assert "Secure" in response.headers["set-cookie"]


def test_ofrep_names_its_errors(server, create):
    create("secret-launch")
    for name, body, status, code in (
        ("secret-lunch", '{"context": {"targetingKey": "1"}}', 404, "FLAG_NOT_FOUND"),
        ("secret-launch", "{}", 400, "TARGETING_KEY_MISSING"),
        ("secret-launch", '{"context": {"targetingKey": [1]}}', 400, "INVALID_CONTEXT"),
        ("secret-launch", '{"context', 400, "PARSE_ERROR"),
    ):
        response = server.anyone.post(f"{FLAGS}/{name}", content=body, headers={"X-API-Key": CLIENT_KEY})
        assert (response.status_code, response.json()["errorCode"], response.json()["key"]) == (status, code, name)
        assert "launch" not in response.json()["errorDetails"]


def test_each_route_needs_its_key(server, create):
    path, allowed = create(), {"anyone": set(), "client": set()}
    for template, operations in server.anyone.get("/openapi.json").json()["paths"].items():
        for method in operations:
            address = template.replace("{name}", path.rpartition("/")[2])
            for role, routes in allowed.items():
                if getattr(server, role).request(method, address).status_code not in (401, 403):
                    routes.add(template.removeprefix(ALL))
    assert allowed["anyone"] == {"/ping", "/health"}
    reporting = {f"/{{name}}/{what}{how}" for what in ("decisions", "rewards") for how in ("", "/batch")}
    assert allowed["client"] == {"/ping", "/health", FLAGS, FLAGS + "/{name}", *reporting}
    for key in (ADMIN_KEY[:-1], ADMIN_KEY + "x", ""):
        assert server.with_key(key).get(path).status_code == 401
    for page in ("/", "/new", path[3:], f"{path[3:]}/export"):
        assert (server.client.get(page).status_code, server.admin.get(page).status_code) == (401, 200)


def test_a_forged_form_changes_nothing(server, create):
    path, sessions = create(), [server.with_key(None), server.with_key(None)]
    assert sessions[0].post("/sign-in", data={"key": CLIENT_KEY}).status_code == 401
    assert sessions[0].get("/sign-in", params={"pass": "9999999999-00-00"}).status_code == 401
    tokens = []
    for session in sessions:
        assert "HttpOnly" in session.post("/sign-in", data={"key": ADMIN_KEY}).headers["set-cookie"]
        tokens.append(re.search(r'name="token" value="(\w+)"', session.get("/").text)[1])
    session, stop = sessions[0], {"action": "stop"}
    for form, site in (
        (stop, "same-origin"),
        (stop | {"token": tokens[1]}, "same-origin"),
        (stop | {"token": tokens[0]}, "same-site"),
    ):
        assert session.post(path[3:], data=form, headers={"Sec-Fetch-Site": site}).status_code == 403
    assert session.post(f"{path}/stop").status_code == 401  # The cookie is no key.
    assert "access-control-allow-credentials" not in session.get("/", headers={"Origin": "http://localhost"}).headers
    assert server.admin.get(path).json()["state"] == "running"
    assert session.post(path[3:], data=stop | {"token": tokens[0]}).status_code == 303
    assert server.admin.get(path).json()["state"] == "stopped"


def test_a_request_names_no_file_or_class(server, tmp_path):
    (own := tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for more in ({"policy": f"{own}:Mine"}, {"policy": f"ucb1:{own}"}, {"database": "x.db"}, {"warm_start": str(own)}):
        assert server.admin.post(ALL, json={"name": "own", "arms": ["a"], **more}).status_code == 400
    assert list(tmp_path.iterdir()) == [own]


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("rewards", '{"unit": 1, "reward": NaN}', 400, "finite"),
        ("rewards", '{"unit": 1, "reward": "1"}', 400, "reward: input should be a valid number"),
        ("rewards", '{"unit": 1, "reward": 2}', 400, "outside the range"),
        ("rewards", '{"unit": 1, "reward": 0}', 409, "already has"),
        ("rewards", '{"unit": 2, "reward": 0}', 404, "no decision"),
        ("rewards", '{"reward": 0}', 400, "id or its unit"),
        ("decisions", '{"unti": 1}', 400, "unti"),
        ("decisions", '{"unit": "\\ud800"}', 400, "JSON"),
        ("decisions", '{"available": ["z"]}', 404, "no arm 'z'"),
        ("decisions", json.dumps({"available": ["a"] * 3001}), 413, "3000"),
        ("decisions", "[" * 5000, 400, "JSON"),
        ("decisions/batch", json.dumps({"count": MAX_REQUEST_BATCH + 1}), 413, "1000"),
        ("decisions/batch", json.dumps({"units": [1] * (MAX_REQUEST_BATCH + 1)}), 413, "1000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named(server, create, route, body, status, message):
    path = create()
    flag(server, path, targetingKey="1")
    server.client.post(f"{path}/rewards", json={"unit": 1, "reward": 1})
    response = server.client.post(f"{path}/{route}", content=body)
    assert (response.status_code, message in response.json()["error"]) == (status, True), response.text
    assert server.admin.get(path).json()["decisions"] == 1


def test_an_error_tells_no_unit_and_no_stored_reward(server, create):
    path, order = create(window="1h", cap=100), {"unit": "zoe", "reward": 59.9, "event": "A"}
    flag(server, path, targetingKey="zoe")
    server.client.post(f"{path}/rewards", json=order)
    refusals = [
        server.client.post(f"{path}/rewards", json=order | {"unit": "zoe2"}),
        server.client.post(f"{path}/rewards", json=order | {"reward": 1}),
        server.client.post(f"{path}/rewards", json={"unit": "zoe", "reward": 1}),
        server.client.post(f"{path}/rewards", json={"id": "zoe", "reward": 1}),
        flag(server, path, targetingKey="zoe\n"),
        flag(server, path, targetingKey=["zoe"]),
        server.admin.post("/v1/erasures", json={"units": ["zoe" * 200]}),
    ]
    assert [each.status_code for each in refusals] == [404, 409, 409, 404, 400, 400, 400]
    assert not [each.text for each in refusals if "zoe" in each.text or "59.9" in each.text]


@pytest.mark.parametrize("path", [f"{FLAGS}/x", "/sign-in"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused_before_it_ends(server, path, chunked):
    size = MAX_REQUEST_BYTES + 1
    start = (
        f"Transfer-Encoding: chunked\r\n\r\n{2 * size:x}\r\n{' ' * size}"
        if chunked
        else f"Content-Length: {size}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.port), timeout=120) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: x\r\nX-API-Key: {CLIENT_KEY}\r\n{start}".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"
