// Follows what waits for the approver: for the count in the navigation, and for the Inbox page.
import { ask } from './api.js';
import { el, show } from './dom.js';

export const LOOK_EVERY_MS = 3000;

const listeners = new EventTarget();

/** Calls `onList` with each new list, or `onError`, while `element` is on the page. */
export function onWaiting(element, onList, onError = () => {}) {
  const listener = ({ detail: { list, error } }) => {
    if (!element.isConnected) listeners.removeEventListener('list', listener);
    else if (list) onList(list);
    else onError(error);
  };
  listeners.addEventListener('list', listener);
}

/** Gives false if the gateway no longer lets this user look. */
export async function lookAgain() {
  const detail = await ask('inbox').then((list) => ({ list }), (error) => ({ error }));
  listeners.dispatchEvent(new CustomEvent('list', { detail }));
  return ![401, 403, 404].includes(detail.error?.status);
}

/** The count has a fixed width, so that a change of it moves nothing on the page. */
export function waitingCount() {
  const count = el('span.count');
  onWaiting(count, ({ rows }) => {
    show(count, rows.length > 99 ? '99+' : String(rows.length));
    count.classList.toggle('some', rows.length > 0);
  });
  const follow = async (isFirst) => {
    if (!count.isConnected) return;
    if ((document.hidden && !isFirst) || (await lookAgain())) setTimeout(follow, LOOK_EVERY_MS);
  };
  setTimeout(follow, 0, true);
  return count;
}
