"""Orders in Flask and SQLAlchemy."""

import os

from flask import Flask, abort, request
from sqlalchemy import String, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from uniflake.sqlalchemy import primary_key


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = primary_key()
    item: Mapped[str] = mapped_column(String(100))


engine = create_engine(os.environ["DATABASE_URL"])
Base.metadata.create_all(engine)
engine.dispose()  # The workers must not inherit SQLAlchemy's connection.
app = Flask(__name__)


@app.post("/orders")
def create():
    with Session(engine) as session:
        order = Order(item=request.json["item"])
        session.add(order)
        session.commit()
        return {"id": str(order.id), "item": order.item}, 201


@app.get(f"/orders/<int(max={2**63 - 1}):id>")
def show(id):
    with Session(engine) as session:
        order = session.get(Order, id) or abort(404)
        return {"id": str(order.id), "item": order.item}
