// An official TypeScript client that knows only the endpoint's URL. Each line in names a tool to call.
// It prints `{"open": URL}` when it wants a person to sign in, and `{"text": TEXT}` when a call has its result.
//
// Usage: node sign-in-client.mjs URL current|old
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import * as current from '@modelcontextprotocol/client';
import { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const [url, version] = process.argv.slice(2);
const isOld = version === 'old';
const sdk = isOld ? { Client, StreamableHTTPClientTransport, UnauthorizedError } : current;
const print = (message) => console.log(JSON.stringify(message));
setTimeout(() => process.exit(1), 180_000).unref();

const listener = createServer((request, response) => {
  response.end('You can close this tab.');
  const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
  if (pathname === '/callback') listener.emit('callback', searchParams);
});
await once(listener.listen(0, '127.0.0.1'), 'listening');
const redirectUrl = `http://127.0.0.1:${listener.address().port}/callback`;

const saved = {};
const authProvider = {
  redirectUrl,
  clientMetadata: {
    client_name: `TypeScript (${version})`,
    redirect_uris: [redirectUrl],
    grant_types: ['authorization_code', 'refresh_token'],
    token_endpoint_auth_method: isOld ? 'client_secret_post' : 'none',
  },
  state: () => (saved.state = randomUUID()),
  clientInformation: () => saved.client,
  saveClientInformation: (client) => (saved.client = client),
  tokens: () => saved.tokens,
  saveTokens: (tokens) => (saved.tokens = tokens),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => (saved.verifier = verifier),
  discoveryState: () => saved.discovery,
  saveDiscoveryState: (discovery) => (saved.discovery = discovery),
  invalidateCredentials: (part) => delete saved[part],
  redirectToAuthorization: (address) => print({ open: address }),
};

let client;
let transport;

async function call(name) {
  if (!client) {
    const connecting = new sdk.Client({ name: 'sign-in', version: '1.0.0' }, isOld ? {} : { versionNegotiation: { mode: 'auto' } });
    transport = new sdk.StreamableHTTPClientTransport(new URL(url), { authProvider });
    await connecting.connect(transport);
    client = connecting;
  }
  return client.callTool({ name, arguments: {} });
}

async function finishSignIn(error) {
  if (!(error instanceof sdk.UnauthorizedError)) throw error;
  const [parameters] = await once(listener, 'callback');
  if (parameters.get('state') !== saved.state) throw new Error(`another state came back: ${parameters}`);
  await transport.finishAuth(isOld ? parameters.get('code') : parameters);
}

for await (const name of createInterface({ input: process.stdin })) {
  const { content } = await call(name).catch((error) => finishSignIn(error).then(() => call(name)));
  print({ text: content[0].text });
}
process.exit();
