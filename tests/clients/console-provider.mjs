// Signs in to the console through `sign-in-provider.mjs`, approves a request, revokes a client and signs out.
// Usage: node console-provider.mjs BASE_URL LANGUAGE WIDTH REQUEST. Set SCREENSHOTS to a folder to keep pictures.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { launch, signIn, submitPassword } from './chromium.mjs';

const [base, language, width, request] = process.argv.slice(2);
const { origin } = new URL(base);
const words = await (await fetch(`${base}/console/assets/russian.js`)).text();
const { default: russian } = await import(`data:text/javascript,${encodeURIComponent(words)}`);
const t = (english) => (language === 'ru' ? russian[english] : english);
const CLIENT = 'Tom &amp; "Jerry"';

const browser = await launch();
const page = await browser.newPage({ viewport: { width: Number(width), height: 740 } });
page.setDefaultTimeout(20_000);
const logged = [];
page.on('pageerror', (error) => logged.push(String(error)));

const button = (name, place = page) => place.getByRole('button', { name: t(name), exact: true });
const stored = (key) => page.evaluate((name) => sessionStorage.getItem(name), key);
const overview = (authorization) => fetch(`${base}/console/api/overview`, { method: 'POST', headers: { authorization } });

async function look(name, tab = page) {
  if (process.env.SCREENSHOTS) await tab.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${language}.png`, fullPage: true });
  assert.equal(await tab.evaluate(() => document.documentElement.scrollWidth), Number(width), 'the page scrolls sideways');
}

/** Begins a sign-in, and comes back to the console with the answer that `change` makes. */
async function comeBackWith(change) {
  await page.goto(`${base}/console`);
  await button('Sign in with your work account').click();
  await page.locator('[name=login]').waitFor();
  await page.goto(`${base}/console`);
  const { state } = JSON.parse(await stored('routegate-sign-in'));
  await page.goto(`${base}/console?${new URLSearchParams({ state, iss: origin, ...change })}`);
  const message = await page.getByRole('alert').textContent();
  assert.equal(new URL(page.url()).search, '');
  return message;
}

/** Allows a client as the person who is signed in at the provider, and gives its token. */
async function connect(name) {
  const [redirect, verifier] = [`${base}/up`, 'v'.repeat(43)];
  const body = JSON.stringify({ client_name: name, redirect_uris: [redirect], token_endpoint_auth_method: 'none' });
  const registered = await fetch(`${origin}/oauth/register`, { method: 'POST', body, headers: { 'content-type': 'application/json' } });
  const client = { client_id: (await registered.json()).client_id, redirect_uri: redirect };
  const challenge = { code_challenge: createHash('sha256').update(verifier).digest('base64url'), code_challenge_method: 'S256' };
  await page.goto(`${origin}/oauth/authorize?${new URLSearchParams({ response_type: 'code', ...client, ...challenge })}`);
  await page.locator('[name=decision][value=allow]').click();
  await page.waitForURL((url) => url.searchParams.has('code'));
  const values = { grant_type: 'authorization_code', code: new URL(page.url()).searchParams.get('code'), code_verifier: verifier, ...client };
  return (await (await fetch(`${origin}/oauth/token`, { method: 'POST', body: new URLSearchParams(values) })).json()).access_token;
}

// At another address, the page leads to the public one.
await page.goto(`${base.replace('127.0.0.1', 'localhost')}/console#/inbox/${request}`);
assert.equal(await page.locator('form a').getAttribute('href'), `${base}/console#/inbox/${request}`);
assert.equal(await button('Sign in with your work account').count(), 0);
await look('other-address');

// An answer counts only with this tab's state and this gateway's name.
const foreign = t('This sign-in was not started in this tab. Sign in again.');
assert.equal(await comeBackWith({ code: 'any', state: 'forged' }), foreign);
assert.equal(await comeBackWith({ code: 'any', iss: 'https://other.example' }), foreign);
assert.equal(await comeBackWith({ error: 'access_denied' }), t('The sign-in was cancelled or refused, or this account may not open the console.'));
assert.ok((await comeBackWith({ code: 'wrong' })).startsWith(t('The sign-in failed: {}').slice(0, -2)));
await look('sign-in');

// The person returns to the link that they had opened, and may approve.
await page.goto('about:blank');
await page.goto(`${base}/console#/inbox/${request}`);
await button('Sign in with your work account').click();
await submitPassword(page, 'max', 'max');
await button('Approve').waitFor();
assert.equal(page.url(), `${base}/console#/inbox/${request}`);
assert.equal(await stored('routegate-sign-in'), null);
await button('Approve').click();
await page.getByText(t('Done'), { exact: true }).waitFor();

// Max has no profile, and still sees his own client.
const token = await connect(CLIENT);
const listTools = () =>
  fetch(`${base}/mcp`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
  });
assert.equal((await listTools()).status, 200);
await page.goto(`${base}/console#clients`);
const row = page.locator('tr', { hasText: CLIENT });
await row.waitFor();
assert.equal(await page.locator('nav a').count(), 2);
assert.equal(await page.locator('tbody tr').count(), 2);
await page.locator('tr', { hasText: t('A sign-in to the console') }).getByText(t('This tab')).waitFor();
await look('clients');

// An admin signs in with a token, and finds Max's client in the list and in the journal.
const admin = await browser.newPage({ viewport: page.viewportSize() });
await admin.goto(`${base}/console#clients`);
await signIn(admin, 'olga');
await admin.locator('tr', { hasText: CLIENT }).getByText('max@example.com').waitFor();
await look('all-clients', admin);
await admin.goto(`${base}/console#journal`);
await admin.locator('tr', { hasText: 'grant create' }).getByText(CLIENT).waitFor();
await look('journal', admin);

// Revoking shuts the client out.
await button('Revoke', row).click();
await button('Revoke', page.getByRole('dialog')).click();
await page.getByText(t('The client’s access is revoked.')).waitFor();
await row.waitFor({ state: 'detached' });
assert.equal((await listTools()).status, 401);

// Signing out ends the token itself.
const authorization = await stored('routegate-token');
assert.equal((await overview(authorization)).status, 200);
await Promise.all([page.waitForResponse(`${origin}/oauth/revoke`), button('Sign out').click()]);
await button('Sign in with your work account').waitFor();
assert.equal(await stored('routegate-token'), null);
assert.equal((await overview(authorization)).status, 401);

assert.deepEqual(logged, []);
await browser.close();
