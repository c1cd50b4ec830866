// Serves oidc-provider on the given port, with a service that accepts its access tokens.
//
// Usage: node oidc-provider.mjs PORT SECRET
//
//   POST /token   is oidc-provider's own. It rotates refresh tokens, and revokes a grant whose spent token is sent.
//   GET  /items   needs a live access token.
//   GET  /grant   answers with a new refresh token, as if a person had signed in and agreed.
//   GET  /life?N  makes later access tokens live for N seconds.
//   GET  /counts  answers with the numbers of tokens that were issued and refused.
import { createServer } from 'node:http';
import Provider from 'oidc-provider';

const [port, secret] = process.argv.slice(2);
const DAY = 24 * 60 * 60;
const counts = { issued: 0, refused: 0 };
let life = DAY;

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    {
      client_id: 'gateway',
      client_secret: secret,
      grant_types: ['client_credentials', 'authorization_code', 'refresh_token'],
      redirect_uris: ['https://gateway.example/callback'],
    },
  ],
  features: { clientCredentials: { enabled: true } },
  scopes: ['openid', 'offline_access', 'items.read'],
  rotateRefreshToken: true,
  clockTolerance: 0,
  ttl: { AccessToken: () => life, ClientCredentials: () => life, RefreshToken: DAY, Grant: DAY },
});
provider.on('grant.success', () => counts.issued++);
provider.on('grant.error', () => counts.refused++);

async function grant() {
  const scope = 'offline_access items.read';
  const consent = new provider.Grant({ accountId: 'anna', clientId: 'gateway' });
  consent.addOIDCScope(scope);
  const client = await provider.Client.find('gateway');
  const grantId = await consent.save();
  return new provider.RefreshToken({ accountId: 'anna', client, grantId, scope, gty: 'authorization_code' }).save();
}

async function isAllowed(request) {
  const value = request.headers.authorization?.replace(/^Bearer /, '');
  const token = (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
  return token?.scopes.has('items.read');
}

const serveProvider = provider.callback();
createServer(async (request, response) => {
  const [path, query] = request.url.split('?');
  switch (path) {
    case '/items':
      return response.writeHead((await isAllowed(request)) ? 200 : 401).end('{}');
    case '/grant':
      return response.end(await grant());
    case '/life':
      life = Number(query);
      return response.end();
    case '/counts':
      return response.end(JSON.stringify(counts));
    default:
      return serveProvider(request, response);
  }
}).listen(Number(port), '127.0.0.1');
