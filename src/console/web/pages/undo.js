import { asText } from '../answer.js';
import { parseExactly, send } from '../api.js';
import { badge, button, dialog, el, field, form, link, load, note, periods, submit, table } from '../dom.js';
import { t, time } from '../words.js';

const HOUR_MS = 3_600_000;

export default function undo({ admin }) {
  const place = el('div', note(t('Choose whose writes to take back. Nothing changes until you have seen the list.')));
  const run = async (values) => parseExactly(await (await send('undo', JSON.stringify(values))).text());
  const count = (steps) => steps.filter(({ action }) => action !== 'skip').length;

  const apply = async (values, steps, fingerprint) => {
    const warning = el('p', t('Writes by {} to take back: {}. Each becomes a new version.', values.user, count(steps)));
    if (!(await dialog(t('Undo them?'), warning, t('Undo them')))) return;
    const make = async () => {
      const answer = await run({ ...values, apply: true, previewed: fingerprint });
      if (!answer.applied) return [note(t('The list has changed, so nothing was undone. Look again.')), offer(values, answer)];
      return [el('p', badge(t('Undone: {}', count(answer.rows)), 'good')), tableOf(answer.rows)];
    };
    load(place, make, { canRetry: false });
  };
  const offer = (values, { rows: steps, fingerprint }) => {
    if (steps.length === 0) return note(t('This user has no writes left to undo. Try a longer period.'));
    return [tableOf(steps), count(steps) > 0 && el('div.actions', button(t('Undo them'), () => apply(values, steps, fingerprint), 'primary'))];
  };
  const preview = ({ user, since }) => {
    // A fixed moment, so that what is undone is what was shown.
    const hours = parseInt(since) * (since.endsWith('d') ? 24 : 1);
    const values = { user, since: new Date(Date.now() - hours * HOUR_MS).toISOString() };
    load(place, async () => offer(values, await run(values)));
  };

  const users = el('datalist', { id: 'users' }, admin.users.map((value) => el('option', { value })));
  const fields = [field(t('User'), el('input', { name: 'user', list: 'users', required: true })), field(t('Period'), periods('since', '1h'))];
  return [form('filters', preview, fields, users, submit(t('Preview'))), place];
}

function tableOf(steps) {
  const actions = { revert: t('Revert'), mark: t('Mark for deletion'), remove: t('Remove'), skip: t('Skip') };
  const row = ({ action, object, id, event, time: moment, reason }) => [
    badge(actions[action], action === 'skip' ? 'plain' : 'warn'),
    object && id !== undefined ? link('history', { name: object, id: asText(id) }, `${object} ${asText(id ?? '')}`) : object,
    event,
    el('time', time(moment)),
    reason,
  ];
  return table([t('Action'), t('Object'), t('Tool or route'), t('Time'), t('Remark')], steps.map(row));
}
