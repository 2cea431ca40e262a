# A Node application that has installed the npm package of `make dist` from its folder `packages`.
# Run it with UNIFLAKE_STORE and UNIFLAKE_POOL.
FROM node:24-slim

WORKDIR /app
COPY . .
RUN npm ci --omit=dev

# Plain `docker run` shows no sign of replicas, so this refuses a random node there too.
ENV UNIFLAKE_STRICT=true
USER node
CMD ["node", "main.js"]
