// Relays the kubelet's calls to containerd, and makes the runtime name itself Docker 20.10.8.
// Usage: node report-old-docker.js LISTENING_SOCKET CONTAINERD_SOCKET
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

const [listening, containerd] = process.argv.slice(2);

// Fields 2 to 4 of the CRI's VersionResponse: the name, the version and the API's version. In protocol buffers
// each is a tag, a length and the text.
const CONTAINERD = '\x12\x0acontainerd';
const DOCKER = '\x12\x06docker\x1a\x0720.10.8\x22\x061.41.0';

/** The message must keep its length, so a field that the kubelet does not know (15) takes up the rest. */
function rename(chunk) {
  const start = chunk.indexOf(`${CONTAINERD}\x1a`);
  if (start < 0) return chunk;
  const endOfField = (at) => at + 2 + chunk[at + 1];
  const length = endOfField(endOfField(start + CONTAINERD.length)) - start;
  chunk.write(`${DOCKER}\x7a${String.fromCharCode(length - DOCKER.length - 2)}`, start);
  return chunk;
}

createServer((kubelet) => {
  const runtime = connect(containerd);
  kubelet.pipe(runtime);
  pipeline(runtime.map(rename), kubelet, () => runtime.destroy());
}).listen(listening);
