// What a waiting request would change, from a dry run.
import { asText } from '../answer.js';
import { askExactly } from '../api.js';
import { changesView } from '../changes.js';
import { button, el, load, note, problem, section, show, table } from '../dom.js';
import { exact, exactValue } from '../exact.js';
import { number, t } from '../words.js';

export function previewSection(id) {
  const place = el('div', note(t('The gateway tries the call and rolls it back. Nothing is changed or sent.')));
  const make = async () => viewOf(await askExactly('preview', { id }));
  const start = button(t('Show what would change'), async () => {
    start.disabled = true;
    await load(place, make, { canRetry: false });
    show(start, t('Refresh'));
    start.disabled = false;
  });
  return section(t('What would change'), place, el('p', start));
}

function viewOf(preview) {
  return { unavailable, hidden, fails, object, rows }[preview.kind](preview);
}

function unavailable({ reason }) {
  const reasons = {
    not_waiting: t('There is no preview, because the request no longer waits.'),
    no_write: t('There is no preview, because this call only reads.'),
    service: t('There is no preview, because this call needs another service, and a preview sends nothing.'),
    no_rollback: t('There is no preview, because the database might not roll this call back.'),
  };
  return note(reasons[reason]);
}

function hidden() {
  return note(t('The call would succeed now. Your rights do not let you see the object that it changes.'));
}

function fails({ code, message }) {
  return [
    problem([t('The call would fail now: {}.', code), ' ', message && exact(message)]),
    !message && note(t('The details are shown only to someone who may make the same call.')),
  ];
}

function object({ object: name, id, before, after }) {
  const effect = before === null ? t('It would be created.') : after === null && t('It would be deleted.');
  const changes = changesView(before, after, exactValue);
  return [
    el('p', el('strong', name), ' ', before !== null && id !== null && exact(asText(id)), ' ', effect),
    changes && el('div.changes', changes),
    note(changes ? t('Only the fields that you may read are shown.') : t('None of the fields that you may read would change.')),
  ];
}

function rows({ tables, requests, result }) {
  const row = ({ table: name, rows: count }) => [el('code', name), el('span.number', number(count))];
  return [
    tables.length > 0 && table([t('Table'), t('Rows changed')], tables.map(row)),
    note(t('Rows that triggers, cascades or procedures change are not counted.')),
    requests > 0 && note(t('It would also send requests to other services: {}. They were not tried.', requests)),
    result !== undefined && [el('h3', t('Its result would be')), el('div.boxed', exactValue(result))],
  ];
}
