// Decides requests in the inbox of the test desk, and undoes a call from its journal.
// Usage: node console-inbox.mjs BASE_URL LANGUAGE WIDTH. Set SCREENSHOTS to a folder to keep pictures.
import assert from 'node:assert/strict';
import { launch, signIn } from './chromium.mjs';

const [base, language, width] = process.argv.slice(2);
const words = await (await fetch(`${base}/console/assets/russian.js`)).text();
const { default: russian } = await import(`data:text/javascript,${encodeURIComponent(words)}`);
const t = (english, ...values) => (language === 'ru' ? russian[english] : english).replaceAll('{}', () => values.shift());

const browser = await launch();
const page = await browser.newPage({ viewport: { width: Number(width), height: 740 } });
page.setDefaultTimeout(20_000);
const logged = [];
page.on('pageerror', (error) => logged.push(String(error)));
page.on('dialog', () => logged.push('a script ran'));

const sees = (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor();
const buttonNamed = (name, within = page) => within.getByRole('button', { name: t(name), exact: true }).first();
const press = (name, within) => buttonNamed(name, within).click();
const counts = (count) => page.locator('nav .count', { hasText: new RegExp(`^${count}$`) }).waitFor();

async function post(token, path, body) {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  return (await fetch(base + path, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: text })).json();
}
const ask = async (path, body = {}) => (await post('agent', path, body)).request;
const statusOf = async (id) => (await post('olga', '/console/api/request', { id })).request.status;

async function open(id) {
  await page.goto(`${base}/console#/inbox/${id}`);
  await sees(id);
}

async function check(name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${language}-${width}.png`, fullPage: true });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), Number(width), `${name} scrolls sideways`);
  assert.equal(await page.locator('body :is(img, script, b)').count(), 0, 'markup stays text');
  const offScreen = await page.evaluate(() => {
    const buttons = [...document.querySelectorAll('main button')];
    return buttons.filter((button) => button.getBoundingClientRect().right > innerWidth).map((button) => button.textContent);
  });
  assert.deepEqual(offScreen, [], `${name} has buttons off the screen`);
}

// A link leads through the sign-in to its request, whose text cannot hide anything.
const long = `${'long'.repeat(60)}END`;
const note = `<img src=x onerror=alert(1)>\u202E01\u200B\nto \u05D0 7 ${long}`;
const tricky = await ask('/refunds', { amount: 50, note, pin: 'hush' });
await page.goto(`${base}/console#/inbox/${tricky}`);
await signIn(page, 'maria');
await sees(tricky);
await counts(1);
assert.equal(await page.locator('nav a').count(), 1);
assert.deepEqual(await page.locator('.arguments dd').allTextContents(), [
  '50',
  `<img src=x onerror=alert(1)>U+202E01U+200B ↵\nto \u05D0 7 ${long}`,
  '***',
  'north',
]);
assert.doesNotMatch(await page.locator('body').textContent(), /hush|\u202E|\u200B/);
await press('Show what would change');
await sees('refunds', page.getByRole('table'));
await check('request');
await press('Approve');
await sees(t('Result'));
await counts(0);
await check('done');

// The list keeps each entry in its place.
const first = await ask('/refunds', { amount: 61, note: 'first' });
const staff = await ask('/data/putObject', { name: 'Catalog.Staff', id: 1, data: { name: 'Anya', salary: 200 } });
await page.getByRole('link', { name: t('← All requests') }).click();
const entry = page.locator(`a[href$="${staff}"]`);
await counts(2);
const place = await entry.boundingBox();
await post('olga', `/requests/${first}/reject`, {});
const overtaken = await ask('/refunds', { amount: 62, note: 'later' });
await sees('Refund 62: later');
await sees(t('No longer waiting'));
assert.deepEqual(await entry.boundingBox(), place);
await check('list');

await entry.click();
await press('Show what would change');
await sees('Anya', page.locator('ins'));
assert.deepEqual(await page.locator('tbody td').allTextContents(), ['name', 'Anna', 'Anya']);
await check('object');
await page.getByRole('textbox').fill('Not agreed');
await press('Reject');
await sees('Not agreed', page.locator('dl'));
assert.equal(await statusOf(staff), 'rejected');

// A half-typed reason outlives another person's decision.
await open(overtaken);
await page.getByRole('textbox').fill('I think th');
await post('olga', `/requests/${overtaken}/approve`, {});
await sees(t('Someone else has decided this request meanwhile.'));
assert.equal(await page.getByRole('textbox').inputValue(), 'I think th');
assert.equal(await buttonNamed('Approve').count(), 0);
await check('overtaken');

// The decision arrives, and its answer does not.
const lost = await ask('/refunds', { amount: 63 });
await open(lost);
await page.route('**/console/api/{approve,request}', async (route) => {
  await route.fetch();
  await route.abort();
});
await press('Approve');
await sees(t('Your decision may have been made. This page shows the outcome as soon as the gateway reports it.'));
await check('lost');
await page.unrouteAll({ behavior: 'wait' });
await sees(t('Result'));

await open(await ask('/refunds', { amount: 5000 }));
await press('Show what would change');
await sees(t('The call would fail now: {}.', 'CONFLICT'));
await press('Approve');
await sees(t('Call failed'));
await check('failed');

await open(await ask('/messages'));
await press('Show what would change');
await sees(t('There is no preview, because this call needs another service, and a preview sends nothing.'));
await press('Approve');
await sees(t('It was approved, and its change may have been made. Check the data before anyone asks again.'));
await check('unknown');

await open(await ask('/brief'));
await sees(t('Not decided in time'));

// An admin's own call waits like any other.
await press('Sign out');
await page.goto(`${base}/console#catalogue`);
await signIn(page, 'olga');
await page.locator('.entry', { hasText: 'Refunds an order' }).click();
await page.getByLabel('amount').fill('70');
await press('Run');
await press('Run', page.getByRole('dialog'));
await sees(t('Nothing has run yet. Another person must approve this call.'));
await page.locator('main a[href^="#/inbox/"]').click();
await sees(t('What is asked'));
await sees(t('Waits for approval'));
assert.equal(await buttonNamed('Approve').count(), 0);

// The journal offers undo on the three refunds that were made, and the latest is taken back.
await page.getByRole('link', { name: t('Journal') }).click();
await sees(t('Sent for approval'), page.getByRole('table'));
const offers = page.getByRole('button', { name: t('Undo…') });
assert.equal(await offers.count(), 3);
await offers.first().click();
await buttonNamed('Undo it').waitFor();
await check('journal');
await press('Undo it');
await press('Undo it', page.getByRole('dialog'));
await sees(t('Undone: {}', 1));
await sees(t('Reverted'));
await offers.nth(2).waitFor({ state: 'detached' });

await page.getByRole('navigation').getByRole('link', { name: t('Undo'), exact: true }).click();
await page.getByLabel(t('User')).fill('agent');
await press('Preview');
await buttonNamed('Undo them').waitFor();
assert.equal(await page.getByRole('table').getByText(t('Revert'), { exact: true }).count(), 2);
await check('undo');

assert.deepEqual(logged, []);
await browser.close();
