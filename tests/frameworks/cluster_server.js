'use strict';

// Orders from a cluster of four workers.

const cluster = require('node:cluster');
const http = require('node:http');
const { json } = require('node:stream/consumers');
const pg = require('pg');
const { nextIdAsync, parseId } = require('uniflake');

pg.types.setTypeParser(pg.types.builtins.INT8, BigInt);
const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });

async function route(request) {
  if (request.method === 'POST' && request.url === '/orders') {
    const { item, parentId } = await json(request);
    const values = [await nextIdAsync(), parentId == null ? null : parseId(parentId), item];
    const { rows } = await pool.query('INSERT INTO orders VALUES ($1, $2, $3) RETURNING *', values);
    return [201, rows[0]];
  }
  const id = parseId(request.url.replace('/orders/', ''));
  const { rows } = await pool.query('SELECT * FROM orders WHERE id = $1', [BigInt.asIntN(64, id)]);
  return rows.length ? [200, rows[0]] : [404, { error: 'no such order' }];
}

function failed(error) {
  if (error.kind === 'invalid_input' || error instanceof SyntaxError) return [400, { error: error.message }];
  console.error(error);
  return [500, { error: 'internal error' }];
}

if (cluster.isPrimary) {
  for (let worker = 0; worker < 4; worker++) cluster.fork();
} else {
  http.createServer(async (request, response) => {
    const [status, body] = await route(request).catch(failed);
    response.writeHead(status, { 'content-type': 'application/json' });
    response.end(JSON.stringify(body, (key, value) => (typeof value === 'bigint' ? String(value) : value)));
  }).listen(process.env.PORT, '127.0.0.1');
}
