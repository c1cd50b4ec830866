import { el, field, form, note, periods, submit } from '../dom.js';
import { offerUndo } from '../undoing.js';
import { t } from '../words.js';

const HOUR_MS = 3_600_000;

export default function undo({ admin }) {
  const place = el('div', note(t('Choose whose writes to take back. Nothing changes until you have seen the list.')));
  const preview = ({ user, since }) => {
    // A fixed moment, so that what is undone is what was shown.
    const hours = parseInt(since) * (since.endsWith('d') ? 24 : 1);
    offerUndo(place, { user, since: new Date(Date.now() - hours * HOUR_MS).toISOString() });
  };

  const users = el('datalist', { id: 'users' }, admin.users.map((value) => el('option', { value })));
  const fields = [field(t('User'), el('input', { name: 'user', list: 'users', required: true })), field(t('Period'), periods('since', '1h'))];
  return [form('filters', preview, fields, users, submit(t('Preview'))), place];
}
