// Serves oidc-provider on loopback as a company's OpenID Connect provider.
//
// Usage: node sign-in-provider.mjs PORT REDIRECT_ADDRESS [SECRET]
//
// Its one client is `gateway`, with the secret `gateway-secret` unless another is given. Its login page has the fields
// `login` and `password`, and an account's password is its login. As OpenID Connect asks, the email and the groups are
// in the answer of the userinfo endpoint, and not in the ID token. Both come with the scope `email`.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';

const [port, redirectAddress, secret = 'gateway-secret'] = process.argv.slice(2);
const HOUR = 60 * 60;
const ACCOUNTS = new Map([
  ['anna', { email: 'anna@example.com', email_verified: true, groups: ['Support Team'] }],
  ['max', { email: 'max@example.com', email_verified: true, groups: ['Managers'] }],
  ['boris', { email: 'boris@example.com', email_verified: true, groups: ['Support Team', 'Football'] }],
  // This person has typed in Anna's address, and has not proved it.
  ['mallory', { email: 'anna@example.com', email_verified: false, groups: [] }],
]);

// The library's own pages load a font from the internet.
const loginPage = (notice) => `<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Example Company</title>
<h1>Example Company</h1><p>${notice}</p>
<form method="post">
  <label>Login <input name="login" autofocus></label>
  <label>Password <input name="password" type="password"></label>
  <button>Sign in</button>
</form>`;

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: 'gateway', client_secret: secret, redirect_uris: [redirectAddress] }],
  claims: { email: ['email', 'email_verified', 'groups'], profile: ['name'] },
  findAccount(_, sub) {
    if (!ACCOUNTS.has(sub)) return undefined;
    return { accountId: sub, claims: () => ({ sub, name: sub, ...ACCOUNTS.get(sub) }) };
  },
  features: { devInteractions: { enabled: false }, rpInitiatedLogout: { enabled: false } },
  jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  ttl: { AccessToken: HOUR, IdToken: HOUR, Grant: HOUR, Interaction: HOUR, Session: HOUR },
  renderError(context, error) {
    context.body = error;
  },
});

async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const form = new URLSearchParams(await text(request));
  const accountId = form.get('login');
  if (!ACCOUNTS.has(accountId) || form.get('password') !== accountId) {
    const notice = request.method === 'POST' ? 'The login or the password is wrong.' : 'Sign in with your work account.';
    return response.writeHead(200, { 'Content-Type': 'text/html' }).end(loginPage(notice));
  }
  // A company does not ask its staff to consent to its own applications.
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serveProvider = provider.callback();
createServer((request, response) => {
  if (!request.url.startsWith('/interaction/')) return serveProvider(request, response);
  return interact(request, response).catch((error) => response.writeHead(400).end(error.message));
}).listen(Number(port), '127.0.0.1');
