// Acts as a person in Chromium: opens the address that a client gave, signs in, and allows the client.
// Usage: node sign-in-person.mjs ADDRESS LOGIN PASSWORD read|write
import { launch, submitPassword } from './chromium.mjs';

const [address, login, password, access] = process.argv.slice(2);
const browser = await launch();
try {
  const page = await browser.newPage();
  await page.goto(address);
  await submitPassword(page, login, password);
  await page.locator(`[name=access][value=${access}]`).check();
  await page.locator('[name=decision][value=allow]').click();
  await page.getByText('You can close this tab').waitFor();
} finally {
  await browser.close();
}
