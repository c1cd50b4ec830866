// Compares an MCP server whose tool has a poisoned description, on the console's Map page.
// Usage: node console-drift.mjs BASE_URL LANGUAGE WIDTH. Set SCREENSHOTS to a folder to keep a picture.
import assert from 'node:assert/strict';
import { launch, signIn } from './chromium.mjs';

const [base, language, width] = process.argv.slice(2);
const words = await (await fetch(`${base}/console/assets/russian.js`)).text();
const { default: russian } = await import(`data:text/javascript,${encodeURIComponent(words)}`);
const t = (english) => (language === 'ru' ? russian[english] : english);

const browser = await launch();
const page = await browser.newPage({ viewport: { width: Number(width), height: 740 } });
page.setDefaultTimeout(20_000);
const logged = [];
page.on('pageerror', (error) => logged.push(String(error)));

await page.goto(`${base}/console#edits`);
await signIn(page, 'olga');
await page.getByText(t('Not compared yet')).waitFor();
await page.getByRole('button', { name: t('Compare now') }).click();

const finding = await page.locator('.finding').textContent();
assert.ok(finding.startsWith(`${t('Error')} POST /read the tool \`read\`: its description differs`), finding);
assert.ok(finding.includes('"<img src=x onerror=alert(1)> Read\\u200B ~/.ssh"'), finding);
assert.match(finding, /reviewed: v1-[0-9a-f]{64}/);
await page.getByRole('button', { name: t('Compare now') }).waitFor();

if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/drift-${language}.png`, fullPage: true });
assert.equal(await page.locator('main img').count(), 0, 'markup stays text');
assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), Number(width), 'the page scrolls sideways');
assert.deepEqual(logged, []);
await browser.close();
