// Goes through the console of the test shop as its owner, and fails at anything in the browser's log.
// Usage: node console.mjs BASE_URL MAP
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { launch, signIn } from './chromium.mjs';

const MARKUP = '<img src=x onerror=alert(1)>';
const [base, map] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage();
page.setDefaultTimeout(15_000);
const logged = [];
page.on('console', (message) => logged.push(message.text()));
page.on('pageerror', (error) => logged.push(String(error)));
page.on('dialog', () => logged.push('a script ran'));

const sees = (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor();
const press = (name, within = page) => within.getByRole('button', { name, exact: true }).first().click();
const dialog = page.getByRole('dialog');
const send = (token, path, body) =>
  fetch(base + path, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) });

async function go(name) {
  assert.equal(await page.locator('body :is(img, script, b, i)').count(), 0, 'markup stays text');
  await page.getByRole('navigation').getByRole('link', { name }).click();
  await page.getByRole('heading', { name, level: 1 }).waitFor();
}

/** By keyboard alone. */
async function choose(words) {
  await page.locator('.entry').first().waitFor();
  await page.getByLabel('Search').fill(words);
  await page.keyboard.press('Enter');
  await page.keyboard.press('Tab');
}

await page.goto(`${base}/console`);
await signIn(page, 'пароль', 'olga');
await sees('Shop <i>&amp;</i>');
await sees(`${base}/mcp`);

await go('Catalogue');
await choose('find_notes');
await page.keyboard.type('<img');
await press('Run');
await sees(MARKUP, page.getByRole('table'));
await sees('9007199254740993', page.getByRole('table'));
await choose('post /notes');
await page.keyboard.type("it's $HOME");
await page.getByLabel('pin').fill('hush');
await page.getByLabel('tags').fill('["[1]"]');
await press('Run');
await press('Cancel', dialog);
await page.getByText('The same call as curl').click();
const command = await page.locator('details pre').innerText();
assert.ok(command.includes('${SECRET_1:?}') && !command.includes('hush'), command);
const env = { ...process.env, NAME: 'olga', PASSWORD: 'пароль', SECRET_1: 'hush' };
assert.equal(String(execSync(`${command} -s --noproxy '*'`, { env })), '{"affected":1}');
await press('Run');
await press('Run', dialog);
await sees('HTTP 200');
for (const id of ['2', '3']) {
  await choose('delete_note');
  await page.keyboard.type(id);
  await press('Run');
  await dialog.getByLabel('reason').selectOption('old');
  await press('Confirm', dialog);
  await sees(`Delete note ${id}, as it is old?`, dialog);
  await press('Confirm', dialog);
  await sees('HTTP 200');
}
await page.getByLabel('As seen by').selectOption('outsider');
await sees('Nothing matches');

await go('Journal');
await sees('Asked a person', page.getByRole('table'));
await page.locator('[name=write_outcome]').selectOption('made');
await page.getByRole('table').getByText('Asked a person').first().waitFor({ state: 'detached' });
await sees(/^Made$/, page.getByRole('table'));
await page.locator('[name=write_outcome]').selectOption('');
await press('find_notes');
await sees('"text": "<img"', dialog);
await page.keyboard.press('Escape');
await page.getByRole('heading', { level: 1 }).click();
await send('markup', '/data/putObject', { name: 'Catalog.Notes', id: 1, data: { text: 'spoiled' } });
await sees(`=${MARKUP}`, page.getByRole('table'));
const [download] = await Promise.all([page.waitForEvent('download'), press('Export CSV')]);
assert.match(readFileSync(await download.path(), 'utf8'), /,'=<img/);

await go('Activity');
await page.locator('svg rect').first().waitFor({ state: 'attached' });
await sees('Writes made');
await sees('Answers');
await go('Rights');
await sees('GET /payroll');

await go('Undo');
await page.getByLabel('User').fill(`=${MARKUP}`);
await press('Preview');
await press('Undo them');
await press('Undo them', dialog);
await sees('Undone: 1');
await page.getByRole('link', { name: 'Catalog.Notes 1' }).click();
await sees('spoiled', page.locator('del'));

const good = readFileSync(map, 'utf8');
const saveAndLook = async (text, stale) => {
  const before = await (await fetch(`${base}/up`)).text();
  writeFileSync(map, text);
  while ((await (await fetch(`${base}/up`)).text()) === before) await page.waitForTimeout(20);
  await go('Overview');
  assert.equal(await page.getByRole('alert').count(), Number(stale));
  await go('Map');
};
await saveAndLook(good.replace('groups: [OWNERS], respond', 'grups: [OWNERS], respond'), true);
await sees('GET /payroll: { grups');
await saveAndLook(good.replace('groups: [OWNERS], respond', 'public: true, respond'), false);
await sees('gained (it is public)');

await go('Tokens');
await page.getByLabel(/^User/).selectOption('clerk');
await page.getByRole('button', { name: 'Create' }).dblclick();
const token = await page.locator('pre').innerText();
const clerk = await browser.newPage();
await clerk.goto(`${base}/console/#tokens`);
await signIn(clerk, token);
await clerk.reload();
await clerk.locator('nav').waitFor();
assert.deepEqual(await clerk.locator('nav a').allInnerTexts(), ['Overview', 'Catalogue', 'Journal']);
await press('Revoke');
await press('Revoke', dialog);
await sees('There are none');
await clerk.getByRole('link', { name: 'Journal' }).click();
await clerk.getByRole('button', { name: 'Sign in' }).waitFor();

await press('Sign out');
await sees('Password or token');
assert.deepEqual(logged, []);
await browser.close();
