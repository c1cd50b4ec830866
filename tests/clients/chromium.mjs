// The system's Chromium, which asks nothing of the network by itself.
import { chromium } from 'playwright-core';

const args = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'];

export const launch = () => chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium', args });

export async function signIn(page, secret, name = '') {
  await page.locator('[name=name]').fill(name);
  await page.locator('[name=secret]').fill(secret);
  await page.keyboard.press('Enter');
  await page.locator('nav').waitFor();
}

// Fills in the gateway's password page, or the login page of `sign-in-provider.mjs`.
export async function submitPassword(page, login, password) {
  await page.locator('[name=username], [name=login]').fill(login);
  await page.locator('[name=password]').fill(password);
  await page.keyboard.press('Enter');
}
