// A route's answer: as a table where it has rows, and always as it came.
import { parseExactly } from './api.js';
import { badge, code, el, facts, note, problem, table } from './dom.js';
import { t } from './words.js';

const MOST_ROWS = 1000;

export const asText = (value) => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));
export const folded = (title, content, open = false) => el('details', { open }, el('summary', title), content);

export function answerView({ status, body, warning, pending }) {
  if (pending) return pendingView(pending);
  const value = body.mimeType?.includes('json') && body.text ? parsed(body.text) : undefined;
  const summary = status >= 400 && value?.error?.message ? problem(value.error.message) : viewOf(value, body);
  const raw = body.text ?? t('{} bytes of {}', atob(body.blob).length, body.mimeType);
  return [
    el('p', badge(`HTTP ${status}`, status < 400 ? 'good' : 'bad')),
    summary,
    warning && note(warning),
    folded(t('Raw answer'), code(raw), !summary),
  ];
}

function pendingView(id) {
  return [
    el('p', badge(t('Waits for approval'), 'accent'), ' ', t('Nothing has run yet. Another person must approve this call.')),
    el('p', el('a', { href: `#/inbox/${id}` }, t('Follow the request {}', id))),
  ];
}

function parsed(text) {
  try {
    return parseExactly(text);
  } catch {
    return undefined;
  }
}

function viewOf(value, { blob, mimeType }) {
  if (blob && mimeType?.startsWith('image/')) return el('img', { src: `data:${mimeType};base64,${blob}`, alt: t('The answer') });
  const isRow = (row) => row !== null && typeof row === 'object' && !Array.isArray(row);
  const rows = value?.rows ?? value;
  if (!Array.isArray(rows)) return isRow(value) && facts(Object.entries(value).map(([name, member]) => [name, asText(member)]));
  if (rows.length === 0) return note(t('No rows. Try other arguments.'));
  if (!rows.every(isRow) || rows.length > MOST_ROWS) return null;
  const columns = [...new Set(rows.flatMap(Object.keys))];
  return table(columns, rows.map((row) => columns.map((column) => asText(row[column]))));
}
