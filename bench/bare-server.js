// The baseline: a node:https server that only parses the review and admits it, with a fixed patch if given.
// Usage: bare-server.js CERT_DIR [BASE64_PATCH]
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';

const [certDir, patch] = process.argv.slice(2);
const patchType = patch && 'JSONPatch';
const read = (name) => readFileSync(join(certDir, name));

const server = createServer({ cert: read('tls.crt'), key: read('tls.key') }, (request, reply) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const review = JSON.parse(Buffer.concat(chunks).toString());
    const { apiVersion, kind } = review;
    const response = { uid: review.request.uid, allowed: true, patch, patchType };
    reply.setHeader('content-type', 'application/json');
    reply.end(JSON.stringify({ apiVersion, kind, response }));
  });
});
server.keepAliveTimeout = 120_000;
server.listen(0, '127.0.0.1', () =>
  console.log(JSON.stringify({ msg: 'listening', port: server.address().port })),
);
