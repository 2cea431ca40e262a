"""The checks that the small application of every framework passes over HTTP.

The application has customers, whose IDs are plain, and orders, whose IDs are public with the prefix `ord`. It reads
the key from the variable ID_KEY, and serves JSON:

    POST /customers {name}                    201 {id, name}
    GET  /customers/ID                        200 {id, name, orders: [each as below]}
    POST /orders {item, FOREIGN_KEY}          201 {id, item, FOREIGN_KEY}
    GET  /orders/PUBLIC_ID                    200 the same
"""

import re
from urllib.parse import quote

import uniflake
from support.clock import now_ms

KEY = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
ORDERS = uniflake.PublicIds("ord", [KEY])
# Each application's own unit test freezes this time, creates a customer, and expects this ID.
FROZEN_TIME = "2030-05-01T12:00:00Z"
FROZEN_ID = uniflake.compose(FROZEN_TIME, 0, 1, "twitter")


def bad_ids(near):
    return ["abc", f"{near}abc", f"-{near}", f"{near}.0", "1.5e18", str(2**63), str(2**64), "9" * 400, "١٢٣"]


def check_lines(*paths):
    """The application needs at most five lines about uniflake, imports included."""
    lines = [line for path in paths for line in path.read_text().splitlines()]
    ours = [line for line in lines if re.search("uniflake|snowflake|public_?ids?", line, re.I)]
    assert 1 <= len(ours) <= 5, ours


def check(client, database, orders_table, foreign_key="customer_id"):
    """`client` is what recipes.serving gives."""
    status, customer = client.request("/customers", {"name": "Ann"})
    assert status == 201 and isinstance(customer["id"], str), customer
    assert abs(uniflake.decode(customer["id"], "twitter").unix_ms - now_ms()) < 60_000

    orders = {}
    for item in map(str, range(20)):
        status, order = client.request("/orders", {"item": item, foreign_key: customer["id"]})
        assert status == 201 and order[foreign_key] == customer["id"], order
        orders[order["id"]] = item
    stored = database.query(f"SELECT id, item, customer_id FROM {orders_table}")
    assert {tuple(row) for row in stored} == {
        (ORDERS.decode(id), item, int(customer["id"])) for id, item in orders.items()
    }

    status, found = client.request(f"/customers/{customer['id']}")
    assert (status, found["id"]) == (200, customer["id"]), found
    assert {order["id"]: order["item"] for order in found["orders"]} == orders
    assert {order[foreign_key] for order in found["orders"]} == {customer["id"]}
    public = next(iter(orders))
    status, found = client.request(f"/orders/{public}")
    assert (status, found["id"], found[foreign_key]) == (200, public, customer["id"]), found

    # As doubles, this ID and the customer's are equal.
    assert client.request(f"/customers/{int(customer['id']) ^ 1}")[0] == 404
    assert client.request(f"/orders/{ORDERS.encode(ORDERS.decode(public) - 5000)}")[0] == 404
    for bad in bad_ids(customer["id"]):
        assert client.request(f"/customers/{quote(bad)}")[0] in (404, 422), bad
        assert client.request("/orders", {"item": "x", foreign_key: bad})[0] in (400, 422), bad
    assert client.request("/orders", {"item": "x", foreign_key: float(customer["id"])})[0] in (400, 422)
    typo = public[:-3] + ("1" if public[-3] == "0" else "0") + public[-2:]
    other_type = uniflake.PublicIds("usr", [KEY]).encode(ORDERS.decode(public))
    for bad in [typo, other_type, str(ORDERS.decode(public)), *bad_ids(public)]:
        assert client.request(f"/orders/{quote(bad)}")[0] in (404, 422), bad
    assert len(database.query(f"SELECT id FROM {orders_table}")) == len(orders)
