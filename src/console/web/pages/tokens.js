import { ask } from '../api.js';
import { badge, button, code, dialog, el, field, form, load, note, section, select, submit, table, userChoice } from '../dom.js';
import { t, time } from '../words.js';

const DOUBLE_CLICK_MS = 500;

export default function tokens({ admin }) {
  const [list, outcome] = [el('div'), el('div', { 'aria-live': 'polite' })];
  const refresh = () => load(list, async () => tableOf((await ask('tokens')).tokens, revoke));
  const change = (make) => load(outcome, make, { canRetry: false }).then(refresh);

  const creator = submit(t('Create'));
  async function create(values) {
    creator.disabled = true;
    await change(async () => [note(t('Copy it now. It is not stored, and cannot be shown again.')), code((await ask('create_token', values)).token)]);
    // The second half of a double click may come after a quick answer.
    setTimeout(() => (creator.disabled = false), DOUBLE_CLICK_MS);
    outcome.querySelector('button')?.focus();
  }
  async function revoke({ id, user }) {
    if (!(await dialog(t('Revoke this token?'), el('p', t('Whoever uses {} as {} is shut out within a second.', id, user)), t('Revoke')))) return;
    change(() => ask('revoke_token', { id }).then(() => note(t('The token {} is revoked.', id))));
  }

  const lifetimes = [['1d', t('A day')], ['30d', t('30 days')], ['365d', t('A year')], ['', t('Until it is revoked')]];
  const fields = [
    field(t('User'), userChoice(admin.users)),
    field(t('Lasts'), select('expires', lifetimes, '30d')),
    field(t('Rights'), select('read_only', [['false', t('All of the user’s')], ['true', t('Only reading')]])),
  ];
  refresh();
  return [section(t('A new token'), form('filters', create, fields, creator), outcome), section(t('Stored tokens'), list)];
}

function tableOf(tokens, revoke) {
  if (tokens.length === 0) return note(t('There are none. Create one above.'));
  const end = ({ expires }) => (expires ? [time(expires), ' ', new Date(expires) < new Date() && badge(t('Expired'), 'bad')] : '—');
  const row = (token) => [
    [token.user, ' ', token.read_only && badge(t('Only reading')), el('small.under', token.id)],
    button(t('Revoke'), () => revoke(token)),
    el('time', time(token.created)),
    el('time', end(token)),
  ];
  return table([t('User'), t('Action'), t('Created'), t('Expires')], tokens.map(row));
}
