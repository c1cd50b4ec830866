// Checks in Chromium that another site on loopback can neither frame nor submit the gateway's consent page.
// The two differ only in their port, so the browser sends the gateway's cookie with the other site's requests too.
//
// Usage: node sign-in-other-site.mjs GATEWAY_URL LOGIN PASSWORD
import assert from 'node:assert/strict';
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { launch, submitPassword } from './chromium.mjs';

const [gateway, login, password] = process.argv.slice(2);
const ALLOW = '[name=decision][value=allow]';

let sitePage;
const codes = [];
const site = createServer((request, response) => {
  codes.push(...new URL(request.url, gateway).searchParams.getAll('code'));
  response.writeHead(200, { 'Content-Type': 'text/html' }).end(request.url === '/' ? sitePage : '<button>Harmless</button>');
});
await once(site.listen(0, '127.0.0.1').unref(), 'listening');
const siteUrl = `http://127.0.0.1:${site.address().port}`;

const registration = await fetch(`${gateway}/oauth/register`, {
  method: 'POST',
  headers: { 'Content-Type': 'application/json' },
  body: JSON.stringify({ redirect_uris: [`${siteUrl}/callback`], token_endpoint_auth_method: 'none' }),
});
const authorize = `${gateway}/oauth/authorize?${new URLSearchParams({
  response_type: 'code',
  client_id: (await registration.json()).client_id,
  code_challenge: createHash('sha256').update(randomUUID()).digest('base64url'),
  code_challenge_method: 'S256',
})}`;

const browser = await launch();
try {
  const context = await browser.newContext();
  const consent = await context.newPage();
  await consent.goto(authorize);
  await submitPassword(consent, login, password);
  await consent.locator(ALLOW).waitFor();

  const other = await context.newPage();
  const answerTo = (path) => other.waitForResponse((response) => response.url().startsWith(gateway + path));

  // The provider remembers the person, so a frame gets as far as the consent page with no click.
  sitePage = `<iframe name="gateway" src="${authorize}"></iframe><iframe name="own" src="/own"></iframe>`;
  const [framed] = await Promise.all([answerTo('/oauth/callback'), other.goto(siteUrl)]);
  assert.equal(framed.status(), 200);
  const buttons = (name) => other.frame(name).locator('button').filter({ hasText: /Allow|Harmless/ }).count();
  assert.deepEqual([await buttons('own'), await buttons('gateway')], [1, 0]);

  // No site can read these fields. Here it has them all, so only the form's origin can stop it.
  const fields = await consent.locator('[type=hidden]').evaluateAll((inputs) => inputs.map((input) => input.outerHTML));
  sitePage = `<form method="post" action="${gateway}/oauth/consent">${fields.join('')}
    <input name="access" value="write"><button name="decision" value="allow">Win a prize</button></form>`;
  await other.goto(siteUrl);
  const [forged] = await Promise.all([answerTo('/oauth/consent'), other.locator(ALLOW).click()]);
  assert.match(await forged.request().headerValue('cookie'), /routegate/);
  assert.deepEqual([forged.status(), codes.length], [403, 0]);

  // The same fields work from the page itself.
  await consent.locator(ALLOW).click();
  await consent.getByText('Harmless').waitFor();
  assert.equal(codes.length, 1);
} finally {
  await browser.close();
}
