"""`drop` drops every table. `serve` forks the machines."""

import os
import sys

import machines
import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, Session

from uniflake.sqlalchemy import primary_key


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = primary_key()


engine = sa.create_engine(os.environ["DATABASE_URL"])


def save(report):
    with Session(engine) as session:
        session.add(order := Order())
        session.flush()
        report(order.id)
        session.commit()


if sys.argv[1] == "drop":
    everything = sa.MetaData()
    everything.reflect(engine)
    everything.drop_all(engine)
elif sys.argv[1] == "serve":
    machines.serve(save, sa.exc.SQLAlchemyError)
