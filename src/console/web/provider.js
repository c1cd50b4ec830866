// Signing in through the company's provider. The console is a public OAuth client of its own gateway.
import { t } from './words.js';

const KEY = 'routegate-sign-in';
const CLIENT_ID = 'console';
const ACCESS_TOKEN_PREFIX = 'rg_access_';

const { issuer, redirect } = document.documentElement.dataset;

export const hasProvider = issuer !== undefined;

/** The console's public address, if this page is elsewhere. The sign-in would return there, to other storage. */
export const otherAddress = () => new URL(redirect).origin !== location.origin && redirect;

const base64url = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
const randomText = () => base64url(crypto.getRandomValues(new Uint8Array(32)));

function post(endpoint, values) {
  const body = new URLSearchParams({ client_id: CLIENT_ID, ...values });
  return fetch(`${issuer}/oauth/${endpoint}`, { method: 'POST', body, credentials: 'omit', keepalive: true });
}

/** Leaves the console for the provider. */
export async function beginSignIn() {
  const [state, verifier] = [randomText(), randomText()];
  sessionStorage.setItem(KEY, JSON.stringify({ state, verifier, page: location.hash }));
  const challenge = base64url(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(verifier)));
  const query = { response_type: 'code', client_id: CLIENT_ID, redirect_uri: redirect, state, code_challenge: challenge, code_challenge_method: 'S256' };
  location.assign(`${issuer}/oauth/authorize?${new URLSearchParams(query)}`);
}

/** Gives a token if the address has the answer to a sign-in, and nothing if it has none. */
export async function finishSignIn() {
  const answer = new URLSearchParams(location.search);
  if (!hasProvider || !(answer.has('code') || answer.has('error'))) return null;
  const begun = JSON.parse(sessionStorage.getItem(KEY));
  const isOwn = begun !== null && answer.get('state') === begun.state && answer.get('iss') === issuer;
  // The code must not stay in the history, or be copied with the address.
  history.replaceState(null, '', location.pathname + (isOwn ? begun.page : location.hash));
  // Anyone can send a link with a code or an error text, so nothing else in it is used.
  if (!isOwn) throw new Error(t('This sign-in was not started in this tab. Sign in again.'));
  sessionStorage.removeItem(KEY);
  if (answer.has('error')) throw failure(Object.fromEntries(answer));

  const values = { grant_type: 'authorization_code', code: answer.get('code'), redirect_uri: redirect, code_verifier: begun.verifier };
  const response = await post('token', values).catch(() => {
    throw new Error(t('The gateway did not answer. Check that it is running.'));
  });
  const body = await response.json().catch(() => ({}));
  if (typeof body.access_token !== 'string') throw failure(body, `HTTP ${response.status}`);
  return body.access_token;
}

function failure({ error, error_description: description }, fallback) {
  if (error === 'access_denied') return new Error(t('The sign-in was cancelled or refused, or this account may not open the console.'));
  return new Error(t('The sign-in failed: {}', description ?? error?.message ?? error ?? fallback));
}

/** Ends the sign-in that gave this token, if one did. Gives false if the token may still work. */
export async function endSignIn(token) {
  if (!hasProvider || !token?.startsWith(ACCESS_TOKEN_PREFIX)) return true;
  return post('revoke', { token }).then(({ ok }) => ok, () => false);
}
