import { asText } from '../answer.js';
import { call, parseExactly } from '../api.js';
import { changesView } from '../changes.js';
import { el, field, form, load, note, problem, section, select, submit } from '../dom.js';
import { isJson } from '../form.js';
import { t, time } from '../words.js';

export default function history({ admin }, settings) {
  const place = el('div', note(t('Choose an object and give its key: JSON for several fields, and nothing for a constant.')));
  const look = ({ name, id = 'null' }) => load(place, async () => versionsOf(name, id));
  const fields = [
    field(t('Object'), select('name', admin.objects.map((name) => [name, name]), settings.name)),
    field(t('Key'), el('input', { name: 'id', value: settings.id })),
  ];
  if (settings.name) look(settings);
  return [form('filters', look, fields, submit(t('Show'))), place];
}

async function versionsOf(name, id) {
  const key = /^(null|\{.*\})$/.test(id) && isJson(id) ? id : JSON.stringify(id);
  const { body, warning } = await call('POST /data/listObjectHistory', `{"name":${JSON.stringify(name)},"id":${key}}`);
  const { rows, error } = parseExactly(body.text);
  if (error) return problem(error.message);
  if (rows.length === 0) return note(t('It has no versions: it was never changed through the gateway.'));
  return [warning && note(warning), rows.map((version, index) => versionView(version, rows[index - 1])).reverse()];
}

function versionView({ version, event, user, time: moment, data }, earlier) {
  return section(
    t('Version {}', version),
    note([event, user, time(moment)].filter(Boolean).join(' · ')),
    changesView(earlier?.data, data, asText) || note(t('No field has changed.')),
  );
}
