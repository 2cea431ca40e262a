# A Node application that has installed the release's uniflake-VERSION.tgz from its folder `packages`. That file serves
# every platform, so one lock file does too. This file has never been built.
# Run it with UNIFLAKE_STORE, or with a UNIFLAKE_NODE that no other container has.
FROM node:24-slim

WORKDIR /app
COPY . .
RUN npm ci --omit=dev

# With neither setting, the first ID is then an error and not a warning.
ENV UNIFLAKE_STRICT=true
USER node
CMD ["node", "main.js"]
