// A proxy on loopback that sends each step of a sign-in, and each call, to the next replica.
// It prints one line of JSON for each of them, before it passes the answer on.
//
// Usage: node round-robin.mjs PORT REPLICA_PORT...
import { createServer, request as send } from 'node:http';
import { buffer } from 'node:stream/consumers';

const [port, ...replicas] = process.argv.slice(2).map(Number);
// Metadata, icons and event streams take turns of their own. Otherwise they could use up a whole round between two steps.
const turns = { steps: 0, others: 0 };

createServer(async (request, response) => {
  const { method, url, headers } = request;
  const [path] = url.split('?');
  const isStep = method === 'POST' || path.startsWith('/oauth/');
  const replica = replicas[turns[isStep ? 'steps' : 'others']++ % replicas.length];
  const body = await buffer(request);
  const outgoing = send({ host: '127.0.0.1', port: replica, method, path: url, headers, agent: false }, (answer) => {
    if (isStep) {
      const grantType = path === '/oauth/token' ? ` ${new URLSearchParams(String(body)).get('grant_type')}` : '';
      const step = `${method} ${path}${grantType} ${answer.statusCode}`;
      console.log(JSON.stringify({ step, replica: answer.socket.remotePort, authorization: headers.authorization }));
    }
    answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  });
  outgoing.on('error', () => response.destroy()).end(body);
}).listen(port, '127.0.0.1');
