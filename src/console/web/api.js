// Requests to the gateway, each with the user's own credentials.
import { endSignIn } from './provider.js';
import { t } from './words.js';

const KEY = 'routegate-token';
export const gateway = new URL('../..', import.meta.url).href.slice(0, -1);

// A password stays in memory. Only a token outlives a reload of the tab.
let authorization = sessionStorage.getItem(KEY);

const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

export const hasCredentials = () => authorization !== null;
export const usesPassword = () => authorization.startsWith('Basic');

export function useToken(token) {
  authorization = `Bearer ${asBytes(token)}`;
  sessionStorage.setItem(KEY, authorization);
}

export function usePassword(name, password) {
  authorization = `Basic ${btoa(asBytes(`${name}:${password}`))}`;
}

export async function signOut(reason) {
  const token = authorization?.match(/^Bearer (.*)/)?.[1];
  const announce = (detail) => dispatchEvent(new CustomEvent('signed-out', { detail }));
  authorization = null;
  sessionStorage.removeItem(KEY);
  announce(reason);
  if (!(await endSignIn(token)) && !reason && !hasCredentials()) {
    announce(t('This tab has forgotten the sign-in, but the gateway could not end it. You can revoke it under “Connected clients”.'));
  }
}

/** `body` is JSON text. */
export async function send(task, body) {
  // With no credentials of its own to offer, the browser shows no password box at a 401.
  const request = { method: 'POST', body, credentials: 'omit', headers: { authorization, 'content-type': 'application/json' } };
  const response = await fetch(`${gateway}/console/api/${task}`, request).catch(() => {
    throw new Error(t('The gateway did not answer. Check that it is running.'));
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: { message: `HTTP ${response.status}` } }));
  const failure = Object.assign(new Error([error.message, error.hint].filter(Boolean).join(' ')), { status: response.status });
  if (response.status === 401 && hasCredentials()) signOut(error.message);
  throw failure;
}

/** Whether the gateway may have done the work of a request that has failed with this error. */
export const mayHaveRun = ({ status }) => status === undefined || status >= 500;

export const ask = async (task, values = {}) => (await send(task, JSON.stringify(values))).json();

/** Like `ask`, for an answer with other people's numbers in it. */
export const askExactly = async (task, values) => parseExactly(await (await send(task, JSON.stringify(values))).text());

/** Calls a route of the map. `args` is JSON text, so that no digit of a long number is lost. */
export async function call(route, args, confirmation = {}) {
  return (await send('call', `{"arguments":${args},${JSON.stringify({ route, ...confirmation }).slice(1)}`)).json();
}

/** Keeps a number too long for JavaScript as its digits. */
export function parseExactly(text) {
  const isLong = (value, source) => typeof value === 'number' && source.length > 15 && source !== String(value);
  return JSON.parse(text, (_, value, context) => (context && isLong(value, context.source) ? JSON.rawJSON(context.source) : value));
}
