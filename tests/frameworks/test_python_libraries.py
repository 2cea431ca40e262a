"""SQLAlchemy, Alembic, pydantic and Celery, beyond what the manual's applications use."""

from typing import Annotated

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata, produce_migrations, render_python_code
from alembic.migration import MigrationContext
from fastapi import FastAPI
from fastapi.testclient import TestClient
from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError
from shop import KEY, ORDERS
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

import uniflake
from uniflake.pydantic import Public, Snowflake
from uniflake.sqlalchemy import SnowflakeType, primary_key, render_item
from uniflake.testing import fake_ids


class Base(DeclarativeBase):
    pass


class Line(Base):
    __tablename__ = "order_lines"
    id: Mapped[int] = primary_key()
    order_id: Mapped[str | None] = mapped_column(sa.ForeignKey("orders.id"))


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[str] = primary_key(public=ORDERS)
    number: Mapped[int]
    lines: Mapped[list[Line]] = relationship(lazy="selectin")


@pytest.fixture(params=["postgres", "mysql"])
def connection(request):
    url = request.getfixturevalue(request.param).url
    engine = sa.create_engine(url.replace("mysql:", "mysql+pymysql:").replace("postgres:", "postgresql+psycopg:"))
    with engine.connect() as connection, fake_ids():
        yield connection
    engine.dispose()


def test_sqlalchemy_with_bulk_inserts_and_a_foreign_key_to_a_public_id(connection):
    Base.metadata.create_all(connection)
    with Session(connection) as session:
        session.execute(sa.insert(Order), [{"number": n} for n in range(500)])
        session.add_all([last := Order(number=500, lines=[Line(), Line()]), Line()])
        session.flush()
        id = last.id
        session.expunge_all()
        assert [line.order_id for line in session.get(Order, id).lines] == [id, id]
        assert list(session.scalars(sa.select(Order.number).order_by(Order.id))) == list(range(501))
        assert set(session.scalars(sa.text("SELECT order_id FROM order_lines"))) == {ORDERS.decode(id), None}
        for model, bad in [(Order, ORDERS.decode(id)), (Line, "1abc"), (Line, 1.5e18), (Line, 2**63)]:
            with pytest.raises(sa.exc.StatementError, match="InvalidInputError"):
                session.get(model, bad)


def test_an_insert_from_a_select_is_refused_unless_it_needs_no_id(connection):
    Base.metadata.create_all(connection)
    connection.execute(sa.insert(Order), [{"number": n} for n in range(3)])
    copy = sa.insert(Line).from_select(["order_id"], sa.select(Order.id))
    nested = [sa.select(copy.returning(Line.id).cte())] if connection.dialect.name == "postgresql" else []
    for statement in [copy, copy.prefix_with("IGNORE", dialect="mysql"), *nested]:
        for runner in (connection, Session(connection)):
            with pytest.raises(sa.exc.StatementError, match="would give all its rows one ID"):
                runner.execute(statement)
    connection.execute(sa.insert(Line).from_select(["id", "order_id"], sa.select(Order.number, Order.id)))
    assert sorted(connection.scalars(sa.select(Line.id).where(Line.id > -1))) == [0, 1, 2]


def test_the_statement_cache_tells_keys_apart(connection):
    other, hits = uniflake.PublicIds("ord", ["11" * 16]), []
    for ids in (ORDERS, other, ORDERS, other):
        result = connection.execute(sa.select(sa.literal_column("5", SnowflakeType(public=ids))))
        hits.append(result.context.cache_hit is connection.dialect.CACHE_HIT)
        assert result.scalar() == ids.encode(5)
    assert hits == [False, False, True, True]


def test_alembic_writes_plain_big_integers(connection):
    operations = produce_migrations(MigrationContext.configure(connection), Base.metadata).upgrade_ops
    code = render_python_code(operations, render_item=render_item)
    assert code.count("sa.BigInteger()") == 3 and "uniflake" not in code and KEY not in code
    Base.metadata.create_all(connection)
    assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_pydantic_with_plain_ids():
    ids, largest = TypeAdapter(Snowflake), 2**63 - 1
    assert ids.validate_json(f'"{largest}"') == ids.validate_json(str(largest)) == ids.dump_python(largest) == largest
    assert ids.dump_json(largest) == f'"{largest}"'.encode()
    assert TypeAdapter(Snowflake | None).dump_json(None) == b"null"
    assert {ids.json_schema(mode=mode)["type"] for mode in ("validation", "serialization")} == {"string"}
    for bad in ("abc", 1.0, True, None, -1, 2**63):
        with pytest.raises(ValidationError):
            ids.validate_python(bad)


def test_pydantic_with_public_ids():
    rotated = uniflake.PublicIds("ord", [KEY, "11" * 16])
    ids = TypeAdapter(Annotated[str, Public(rotated)])
    assert ids.validate_python(ORDERS.encode(5)) == rotated.encode(5)
    for bad in (5, "5", uniflake.PublicIds("usr", [KEY]).encode(5)):
        with pytest.raises(ValidationError):
            ids.validate_python(bad)


def test_parse_id_as_a_validator():
    app = FastAPI()

    @app.get("/{id}")
    def show(id: Annotated[int, Field(lt=2**63), BeforeValidator(uniflake.parse_id)]):
        return str(id)

    client = TestClient(app)
    assert client.get(f"/{2**63 - 1}").json() == str(2**63 - 1)
    assert {client.get(f"/{bad}").status_code for bad in ("abc", 2**63, 2**64)} == {422}


CELERY = """
import os, sys
from celery import Celery
from celery.contrib.testing.worker import start_worker

app = Celery(broker=os.environ["REDIS"], backend=os.environ["REDIS"])
app.conf.update(result_serializer=os.environ["FORMAT"], result_accept_content=[os.environ["FORMAT"]])

@app.task
def parse():
    uniflake.parse_id("abc")

@app.task
def count():
    uniflake.IdCounter(os.environ["REDIS"], "absent").next_id()

with start_worker(app, perform_ping_check=False):
    for task in (parse, count):
        error = task.delay().get(60, propagate=False)
        assert isinstance(error, uniflake.UniflakeError) and ("abc" in str(error) or "absent" in str(error))
        print(type(error).__name__, error.kind, error.reason, file=sys.__stdout__)
"""


@pytest.mark.parametrize(("format", "reason"), [("json", "None"), ("pickle", "missing")])
def test_an_error_through_celery(script, redis, format, reason):
    lines = script("python", CELERY, REDIS=redis.url, FORMAT=format).splitlines()
    assert lines == ["InvalidInputError invalid_input None", f"StoreError store {reason}"]
