import { folded } from '../answer.js';
import { parseExactly, send } from '../api.js';
import { badge, button, code, dialog, el, facts, field, form, load, note, periods, section, select, show, table, valuesOf } from '../dom.js';
import { exact } from '../exact.js';
import { offerUndo } from '../undoing.js';
import { millis, t, time } from '../words.js';

const LOOK_EVERY_MS = 2000;
const TONES = { info: 'good', warning: 'warn', error: 'bad' };
const WRITES = {
  made: [t('Made'), 'good'],
  not_made: [t('Not made'), 'plain'],
  unknown: [t('Unknown'), 'bad'],
  replayed: [t('Replayed'), 'plain'],
};

const isQuestion = ({ outcome, level }) => outcome === 'CONFIRMATION_REQUIRED' && level === 'info';
const writeOf = (record) => (record.write_outcome ? badge(...WRITES[record.write_outcome]) : '');

function outcomeOf(record) {
  if (record.outcome === 'PENDING') return badge(t('Sent for approval'), 'accent');
  return isQuestion(record) ? badge(t('Asked a person'), 'accent') : badge(record.outcome, TONES[record.level]);
}

export default function journal({ admin, has_journal: hasJournal }, settings) {
  const [list, exported, undoing] = [el('div'), el('div'), el('div')];
  const levels = [['', t('All')], ['info', t('Done or asked')], ['warning', t('Refused')], ['error', t('Failed')]];
  const writes = [['', t('All')], ...Object.entries(WRITES).map(([name, [label]]) => [name, label])];
  const filters = form(
    'filters',
    () => turnTo(),
    field(t('Period'), periods('since', settings.since)),
    admin && field(t('User'), el('input', { name: 'user', value: settings.user })),
    field(t('Tool or route'), el('input', { name: 'event', value: settings.event })),
    field(t('Outcome'), select('level', levels)),
    field(t('Write'), select('write_outcome', writes)),
    el('button.plain', t('Show')),
    admin && button(t('Export CSV'), () => load(exported, () => download(applied))),
  );
  let applied, until, built;

  const undo = (record) => {
    const place = el('div');
    const about = note([record.user, time(record.time)].filter(Boolean).join(' · '));
    const card = section(t('Undo {}', record.event), about, place, folded(t('Arguments'), argumentsOf(record)), button(t('Close'), () => show(undoing)));
    show(undoing, card);
    card.tabIndex = -1;
    card.focus();
    offerUndo(place, { call: record.id }, () => load(list, () => page(), { quietly: true }));
  };

  const page = async () => {
    const text = await (await send('journal', JSON.stringify({ ...applied, until }))).text();
    // Rebuilding the same rows would only take the focus away. A table that a later refresh overtook was never shown.
    if (text === built?.text && built.table.isConnected) return null;
    const { records, has_more: hasMore } = parseExactly(text);
    if (records.length === 0) return note(t('No calls match. Choose a longer period, or run something from the catalogue.'));
    const newest = until && button(t('Newest'), () => turnTo());
    built = { text, table: tableOf(records, admin, undo) };
    return [built.table, el('div.actions', newest, hasMore && button(t('Older'), () => turnTo(records.at(-1).time)))];
  };
  function turnTo(moment) {
    [applied, until] = [valuesOf(filters), moment];
    load(list, () => page());
  }
  const follow = async () => {
    if (!list.isConnected) return;
    if (!until && !document.hidden && !document.querySelector('dialog')) {
      const { key } = list.querySelector(':focus')?.dataset ?? {};
      await load(list, () => page(), { quietly: true });
      // New rows replace the button that had the focus.
      if (key && document.activeElement === document.body) list.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
    }
    setTimeout(follow, LOOK_EVERY_MS);
  };
  filters.addEventListener('change', ({ target }) => target.matches('select') && turnTo());
  turnTo();
  setTimeout(follow, LOOK_EVERY_MS);
  return [!hasJournal && note(t('The journal is off. Set journal.enabled to true in the map.')), filters, exported, undoing, list];
}

function tableOf(records, showsUsers, undo) {
  const opener = (style, text, record, action) => el(`button.${style}`, { type: 'button', 'data-key': `${record.id} ${text}`, onclick: () => action(record) }, text);
  const showsClients = records.some(({ client }) => client);
  const row = (record) => [
    [opener('link', record.event, record, open), record.can_undo && el('span.under', opener('small', t('Undo…'), record, undo))],
    [outcomeOf(record), record.count > 1 && el('span.under', t('Calls: {}', record.count))],
    writeOf(record),
    ...(showsUsers ? [record.user ?? '—'] : []),
    ...(showsClients ? [record.client ? el('span.client', exact(record.client)) : '—'] : []),
    el('time', time(record.time)),
    el('span.number', millis(record.duration_ms)),
  ];
  const callers = [showsUsers && t('User'), showsClients && t('Client')].filter(Boolean);
  return table([t('Tool or route'), t('Outcome'), t('Write'), ...callers, t('Time'), t('Took')], records.map(row));
}

function open(record) {
  const about = facts([
    [t('Outcome'), [outcomeOf(record), ' ', record.comment]],
    [t('Write'), writeOf(record)],
    [t('Time'), time(record.time)],
    [t('User'), record.user],
    [t('Client'), record.client && exact(record.client)],
    [t('Address'), record.address],
    [t('Route'), el('code', record.route)],
    [t('Object'), record.metadata],
    [t('Request'), el('code', record.id)],
  ]);
  dialog(record.event, [about, el('h3', t('Arguments')), argumentsOf(record)]);
}

function argumentsOf(record) {
  if (record.id.startsWith('counted:')) return note(t('This record counts repeated refusals. Calls: {}', record.count));
  return record.arguments ? code(JSON.stringify(record.arguments, null, 2)) : note(t('It was refused before its arguments were read.'));
}

async function download(filter) {
  const href = URL.createObjectURL(await (await send('journal_csv', JSON.stringify(filter))).blob());
  el('a', { href, download: 'journal.csv' }).click();
  URL.revokeObjectURL(href);
  return [];
}
