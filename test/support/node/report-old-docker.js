// Relays the kubelet's calls to containerd, and makes the runtime name itself Docker 20.10.8.
// Usage: node report-old-docker.js LISTENING_SOCKET CONTAINERD_SOCKET
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

const [listening, containerd] = process.argv.slice(2);

// Fields 2 and 3 of the CRI's VersionResponse, as protocol buffers. Each is a tag, a length and the text.
const BEFORE_VERSION = '\x12\x0acontainerd\x1a';
const DOCKER = '\x12\x06docker\x1a\x0720.10.8';

/** The message must keep its length, so a field that the kubelet does not know (15) takes up the rest. */
function rename(chunk) {
  const start = chunk.indexOf(BEFORE_VERSION);
  if (start < 0) return chunk;
  const length = BEFORE_VERSION.length + 1 + chunk[start + BEFORE_VERSION.length];
  chunk.write(`${DOCKER}\x7a${String.fromCharCode(length - DOCKER.length - 2)}`, start);
  return chunk;
}

createServer((kubelet) => {
  const runtime = connect(containerd);
  kubelet.pipe(runtime);
  pipeline(runtime.map(rename), kubelet, () => runtime.destroy());
}).listen(listening);
