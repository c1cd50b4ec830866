import { ask } from '../api.js';
import { badge, button, el, load, note, problem, section, table } from '../dom.js';
import { number, t, time } from '../words.js';
import drift from './drift.js';

const MOST_LISTED = 500;

export default function edits() {
  const place = el('div');
  const refresh = () => load(place, async () => [...view(await ask('edits')), drift()]);
  refresh();
  return [el('div.filters', button(t('Refresh'), refresh)), place];
}

function view({ refusal, reload }) {
  const onDisk = refusal
    ? [problem(t('The edit of {} was refused. Correct this and save again.', time(refusal.time))), el('pre', { tabindex: 0 }, refusal.diagnostics.trim())]
    : el('p', badge(t('Accepted'), 'good'), ' ', t('The map on disk is the one being served.'));
  return [section(t('The map on disk'), onDisk), section(t('What the last reload changed'), changesOf(reload))];
}

function changesOf(reload) {
  if (!reload) return note(t('The map has not been reloaded since the start. Save an edit, and it shows here.'));
  const { changes } = reload.diff;
  const kinds = {
    widened: [t('Widened'), 'bad'],
    breaking: [t('Breaking'), 'warn'],
    narrowed: [t('Narrowed'), 'good'],
    review: [t('To review'), 'plain'],
  };
  const row = ({ kind, subject, message, callers }) => [badge(...kinds[kind]), subject, message, callers.join(', ')];
  return [
    note(t('Reloaded at {}. Changes of meaning: {}.', time(reload.time), number(changes.length))),
    changes.length > MOST_LISTED && note(t('These are the first {}. routegate diff prints them all.', MOST_LISTED)),
    changes.length > 0 && table([t('Kind'), t('What'), t('Change'), t('Who')], changes.slice(0, MOST_LISTED).map(row)),
  ];
}
