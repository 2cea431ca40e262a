"""A Node cluster, as it stands and bundled."""

import shutil
import subprocess
from pathlib import Path

import pytest
from recipes import serving, write_recipe

from support import free_port
from support.node import bundle, install_package
from support.process import PROGRAMS

PAGE = "node.md"


@pytest.fixture
def app(tmp_path):
    app = tmp_path / "app"
    app.mkdir()
    shutil.copy(Path(__file__).with_name("cluster_server.js"), app / "server.js")
    return install_package(app, "pg", "webpack")


@pytest.fixture
def env(env):
    return env | {"UNIFLAKE_NODE": "704"}


@pytest.fixture
def serve(app, env, postgres):
    postgres.query('CREATE TABLE orders (id BIGINT PRIMARY KEY, "parentId" BIGINT, item TEXT NOT NULL)')

    def serve(script, **variables):
        port = free_port()
        variables |= {"PORT": str(port), "DATABASE_URL": postgres.url}
        return serving([PROGRAMS["node"], script], port, app, env | variables)

    return serve


def test_ids_go_through_json_and_come_back_exactly(serve, postgres):
    with serve("server.js", UNIFLAKE_NODE="", UNIFLAKE_STORE=postgres.url, UNIFLAKE_POOL="720-727") as orders:
        orders.check(postgres, "orders", range(720, 728))
        odd = int(orders.create("whole")["id"]) | 1
        assert orders.create("part", parentId=str(odd))["parentId"] == str(odd)
        assert postgres.query("""SELECT "parentId" FROM orders WHERE item = 'part'""") == [(odd,)]

        status, reply = orders.request("/orders", {"item": "rounded", "parentId": odd})
        assert status == 400 and "digits are lost" in reply["error"]
        assert orders.request("/orders/12abc")[0] == 400


@pytest.mark.parametrize("bundler", ["esbuild", "webpack"])
def test_a_bundle_runs_beside_the_package_alone(app, serve, postgres, bundler):
    [esbuild] = write_recipe("Bundlers", app, PAGE)
    bundle(app, bundler, esbuild)
    (app / "node_modules/pg").unlink()
    with serve("dist/main.js") as orders:
        orders.check(postgres, "orders", [704])


@pytest.mark.parametrize("bundler", ["esbuild", "webpack"])
def test_a_bundle_that_includes_the_package_says_what_to_change(app, env, bundler):
    [esbuild] = write_recipe("Bundlers", app, PAGE)
    esbuild.remove("--external:uniflake")
    config = app / "webpack.config.js"
    config.write_text(config.read_text().replace("uniflake|", ""))
    (app / "server.js").write_text("require('uniflake').nextId();")
    bundle(app, bundler, esbuild)
    done = subprocess.run([PROGRAMS["node"], "dist/main.js"], cwd=app, env=env, capture_output=True, text=True)
    errors = [line for line in done.stderr.splitlines() if "Error" in line[:40]]
    assert done.returncode == 1 and any("mark uniflake as external" in line for line in errors), done.stderr[-2000:]
