// The clients that people have allowed to act for them.
import { ask } from '../api.js';
import { badge, button, dialog, el, facts, load, note, section, table } from '../dom.js';
import { exact } from '../exact.js';
import { t, time } from '../words.js';

export default function clients({ admin }) {
  const [list, outcome] = [el('div'), el('div', { 'aria-live': 'polite' })];
  const refresh = () => load(list, async () => tableOf((await ask('grants')).grants, admin, revoke));

  async function revoke(grant) {
    const about = facts([[t('Client'), nameOf(grant)], [t('User'), exact(grant.user)]]);
    const effect = el('p', t('It loses access within a second. To connect it again, the person signs in again.'));
    if (!(await dialog(t('Revoke this client?'), [about, effect], t('Revoke')))) return;
    await load(outcome, () => ask('revoke_grant', { id: grant.id }).then(() => note(t('The client’s access is revoked.'))), { canRetry: false });
    refresh();
  }

  refresh();
  const title = admin ? t('Clients of all users') : t('Clients that act for you');
  return section(title, note(t('A client chooses its own name. The address under the name shows who got the access.')), outcome, list);
}

function nameOf(grant) {
  if (grant.is_console) return [t('A sign-in to the console'), ' ', grant.is_current && badge(t('This tab'), 'accent'), el('small.under', grant.id)];
  return [el('strong', exact(grant.client)), el('small.under', exact(grant.redirect_uri)), el('small.under', grant.id)];
}

function tableOf(grants, showsUsers, revoke) {
  if (grants.length === 0) return note(t('No client is connected.'));
  const moment = (value) => (value ? el('time', time(value)) : '—');
  const row = (grant) => [
    nameOf(grant),
    grant.can_revoke ? button(t('Revoke'), () => revoke(grant)) : '',
    ...(showsUsers ? [exact(grant.user)] : []),
    grant.read_only ? badge(t('Only reading'), 'good') : badge(t('All of the user’s'), 'warn'),
    moment(grant.last_used),
    moment(grant.created),
    moment(grant.expires),
  ];
  const headings = [t('Client'), t('Action'), ...(showsUsers ? [t('User')] : []), t('Rights'), t('Last used'), t('Connected'), t('Expires')];
  return el('div.clients', table(headings, grants.map(row)));
}
