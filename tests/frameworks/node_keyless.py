"""A converted table `orders`, into which a Node client inserts beside an old client that brings no keys."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from support import COMMAND, run
from support.process import PROGRAMS

ROUNDS, AT_ONCE = 60, 5


def convert(database, env):
    """Converts the table, and returns the SQL that did so."""
    sql = run(COMMAND, "convert", "orders", "--store", database.url, env=env | {"UNIFLAKE_NODE": ""})
    code = "".join(line for line in sql.splitlines(keepends=True) if not line.startswith("--"))
    with closing(database.connect()) as session, session.cursor() as cursor:
        for statement in [sql] if database.name == "postgres" else filter(str.strip, code.split(";\n")):
            cursor.execute(statement)
    return sql


def beside_keyless_inserts(database, app, env, client):
    """`client` is a module that defines `insert()`, which adds a row whose item is 'new', and `finish()`.

    It inserts several rows at once, so that keyless rows come between keys that were drawn together.
    """
    source = f"""{client}
for (let round = 0; round < {ROUNDS}; round++) await Promise.all(Array.from({{ length: {AT_ONCE} }}, insert));
await finish();"""
    stop = threading.Event()

    def old_client():
        with closing(database.connect()) as session, session.cursor() as cursor:
            while not stop.wait(0.001):
                cursor.execute("INSERT INTO orders (item) VALUES ('keyless')")

    with ThreadPoolExecutor() as pool:
        old = pool.submit(old_client)
        try:
            variables = env | {"DATABASE_URL": database.url}
            run(PROGRAMS["node"], "--input-type=module", "-e", source, cwd=app, env=variables, timeout=120)
        finally:
            stop.set()
        old.result()
    items = "".join(item[0] for (item,) in database.query("SELECT item FROM orders WHERE item <> 'known' ORDER BY id"))
    assert items.count("n") == ROUNDS * AT_ONCE and items.count("nk") > 10
