# A Python application, with the wheel of `make dist` in its folder `packages`.
# Run it with UNIFLAKE_STORE and UNIFLAKE_POOL, unless Django or SQLAlchemy gives it a database.
FROM python:3.13-slim

WORKDIR /app
COPY . .
RUN pip install --no-cache-dir --no-index --find-links packages uniflake

# Plain `docker run` shows no sign of replicas, so this refuses a random node there too.
ENV UNIFLAKE_STRICT=true
USER nobody
CMD ["python", "main.py"]
