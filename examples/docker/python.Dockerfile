# A Python application, with the release's wheel in its folder `packages`. This file has never been built.
# Run it with UNIFLAKE_STORE, or with a UNIFLAKE_NODE that no other container has.
FROM python:3.13-slim

WORKDIR /app
COPY . .
RUN pip install --no-cache-dir --no-index --find-links packages uniflake

# With neither setting, the first ID is then an error and not a warning.
ENV UNIFLAKE_STRICT=true
USER nobody
CMD ["python", "main.py"]
