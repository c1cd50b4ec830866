import { ask } from '../api.js';
import { badge, el, field, form, load, note, table } from '../dom.js';
import { number, t } from '../words.js';

const MOST_CALLERS = 30;

export default function rights({ admin }) {
  const place = el('div.matrix');
  const look = ({ search, user }) => load(place, async () => matrix(await ask('rights', { search }), admin.users, user));
  look({});
  const fields = [field(t('Search'), el('input', { name: 'search', type: 'search' })), field(t('User'), el('input', { name: 'user', type: 'search' }))];
  return [form('filters', look, fields, el('button.plain', t('Show'))), place];
}

function matrix({ rights, total }, users, part = '') {
  const named = rights.flatMap(({ allowed, blocked }) => [...allowed, ...blocked].map(({ caller }) => caller));
  const all = [...new Set([...users, ...named])].filter((name) => name.toLowerCase().includes(part.toLowerCase()));
  if (total === 0 || all.length === 0) return note(t('Nothing matches. Try a shorter text.'));
  const callers = all.slice(0, MOST_CALLERS);
  const cell = ({ allowed, blocked, writes }, name) => {
    const [may, stopped] = [allowed, blocked].map((standings) => standings.find(({ caller }) => caller === name));
    if (may) return el('span', { title: may.why }, writes ? badge(t('Writes'), 'warn') : badge(t('Reads'), 'good'));
    return el('small', stopped?.why ?? '—');
  };
  const row = (line) => [
    [el('code', line.name), el('small.under', [line.tool, ...line.limits, safeguardsOf(line)].filter(Boolean).join(' · '))],
    ...callers.map((name) => cell(line, name)),
  ];
  return [
    total > rights.length && note(t('The first {} of {}. Search to see the others.', rights.length, number(total))),
    all.length > callers.length && note(t('The first {} users of {}. Type a name to see another.', callers.length, number(all.length))),
    table([t('What'), ...callers], rights.map(row)),
  ];
}

function safeguardsOf({ safeguards }) {
  const names = { confirmation: t('confirmation'), approval: t('approval'), undo: t('undo') };
  return safeguards && t('safeguards: {}', safeguards.map((name) => names[name]).join(', ') || t('none'));
}
