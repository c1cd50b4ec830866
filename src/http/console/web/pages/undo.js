import { asText } from '../answer.js';
import { parseExactly, send } from '../api.js';
import { badge, button, dialog, el, field, form, link, load, note, periods, submit, table } from '../dom.js';
import { t, time } from '../words.js';

const HOUR_MS = 3_600_000;

export default function undo({ admin }) {
  const place = el('div', note(t('Choose whose writes to take back. Nothing changes until you have seen the list.')));
  const stepsOf = async (values) => parseExactly(await (await send('undo', JSON.stringify(values))).text()).rows;
  const count = (steps) => steps.filter(({ action }) => action !== 'skip').length;

  const apply = async (values, expected) => {
    const warning = el('p', t('Writes by {} to take back: {}. Each becomes a new version.', values.user, count(expected)));
    if (!(await dialog(t('Undo them?'), warning, t('Undo them')))) return;
    const make = async () => {
      const fresh = await stepsOf(values);
      if (JSON.stringify(fresh) !== JSON.stringify(expected)) return [note(t('The list has changed, so nothing was undone. Look again.')), offer(values, fresh)];
      const steps = await stepsOf({ ...values, apply: true });
      return [el('p', badge(t('Undone: {}', count(steps)), 'good')), tableOf(steps)];
    };
    load(place, make, { canRetry: false });
  };
  const offer = (values, steps) => {
    if (steps.length === 0) return note(t('This user has no writes left to undo. Try a longer period.'));
    return [tableOf(steps), count(steps) > 0 && el('div.actions', button(t('Undo them'), () => apply(values, steps), 'primary'))];
  };
  const preview = ({ user, since }) => {
    // A fixed moment, so that what is undone is what was shown.
    const hours = parseInt(since) * (since.endsWith('d') ? 24 : 1);
    const values = { user, since: new Date(Date.now() - hours * HOUR_MS).toISOString() };
    load(place, async () => offer(values, await stepsOf(values)));
  };

  const users = el('datalist', { id: 'users' }, admin.users.map((value) => el('option', { value })));
  const fields = [field(t('User'), el('input', { name: 'user', list: 'users', required: true })), field(t('Period'), periods('since', '1h'))];
  return [form('filters', preview, fields, users, submit(t('Preview'))), place];
}

function tableOf(steps) {
  const row = ({ action, object, id, event, time: moment, reason }) => [
    badge(action, action === 'skip' ? 'plain' : 'warn'),
    object && id !== undefined ? link('history', { name: object, id: asText(id) }, `${object} ${asText(id ?? '')}`) : object,
    event,
    el('time', time(moment)),
    reason,
  ];
  return table([t('Action'), t('Object'), t('Tool or route'), t('Time'), t('Remark')], steps.map(row));
}
