from alembic import context
from with_sqlalchemy import Base, engine

from uniflake.sqlalchemy import render_item

if context.is_offline_mode():
    context.configure(url=engine.url)
    context.run_migrations()
else:
    with engine.connect() as connection:
        context.configure(connection, target_metadata=Base.metadata, render_item=render_item)
        with context.begin_transaction():
            context.run_migrations()
