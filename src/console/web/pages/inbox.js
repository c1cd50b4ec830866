// The list of the requests that wait for this user.
import { badge, el, note, problem, show } from '../dom.js';
import { exact } from '../exact.js';
import { onWaiting } from '../waiting.js';
import { t, time } from '../words.js';

export default function inbox() {
  const [list, notice] = [el('div.requests'), el('div', el('p.note', { role: 'status' }, t('Loading…')))];
  const entries = new Map();

  // An entry never moves or goes away, so a tap always opens the request that was under the finger.
  const update = ({ rows, truncated }) => {
    const waiting = new Set(rows.map((row) => row.id));
    for (const row of rows.filter((row) => !entries.has(row.id))) {
      entries.set(row.id, list.appendChild(entryOf(row)));
    }
    for (const [own, entry] of entries) entry.classList.toggle('gone', !waiting.has(own));
    show(
      notice,
      rows.length === 0 && note(t('Nothing waits for you.')),
      truncated && note(t('These are the oldest requests. More appear as you decide them.')),
    );
  };
  onWaiting(list, update, (error) => show(notice, problem(error.message)));
  return [list, notice];
}

function entryOf({ id, user, tool, route, summary, expires }) {
  const state = el('div.state', el('small', t('Expires {}', time(expires))), el('span', badge(t('No longer waiting'))));
  return el(
    'a.card',
    { href: `#/inbox/${id}` },
    el('div.who', el('strong', exact(user)), el('code', tool ?? route)),
    summary && el('div.gist', exact(summary)),
    state,
  );
}
