// Prints how long each page of the console takes, from a click until it has its contents.
// Usage: node console-times.mjs BASE_URL TOKEN
import { launch, signIn } from './chromium.mjs';

const ROUNDS = 5;
const [base, token] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage();
await page.goto(`${base}/console`);
await signIn(page, token);

const names = await page.locator('nav a').allInnerTexts();
const times = new Map(names.map((name) => [name, []]));
for (let round = 0; round < ROUNDS; round++) {
  for (const name of names.toReversed()) {
    const millis = await page.evaluate(async (name) => {
      const started = performance.now();
      [...document.querySelectorAll('nav a')].find((link) => link.textContent === name).click();
      do await new Promise(requestAnimationFrame);
      while (document.querySelector('h1').textContent !== name || document.querySelector('[role=status]'));
      await new Promise(requestAnimationFrame);
      if (document.querySelector('[role=alert]')) throw new Error(document.querySelector('[role=alert]').textContent);
      return performance.now() - started;
    }, name);
    times.get(name).push(Math.round(millis));
  }
}
console.log('| Page | Median | Slowest |\n|---|---|---|');
for (const [name, all] of times) {
  all.sort((one, other) => one - other);
  console.log(`| ${name} | ${all[Math.floor(ROUNDS / 2)]} ms | ${all.at(-1)} ms |`);
}
await browser.close();
