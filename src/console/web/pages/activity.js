import { ask } from '../api.js';
import { chart } from '../chart.js';
import { badge, el, field, link, loaded, note, periods, section, table, valuesOf } from '../dom.js';
import { millis, number, t, time } from '../words.js';

export default function activity(_, { since = '24h', ...only }) {
  const settings = { since, ...only };
  const narrowed = Object.values(only).join(', ');
  const links = [link('activity', { since }, t('Show all')), ' · ', link('journal', settings, t('Open in the journal'))];
  const filters = el('form.filters', field(t('Period'), periods('since', since)), narrowed && el('p', t('Only {}', narrowed), ' · ', links));
  filters.addEventListener('change', () => location.assign(`#activity?${new URLSearchParams({ ...only, ...valuesOf(filters) })}`));
  return [filters, loaded(async () => view(await ask('activity', settings), settings)), section(t('Sources'), loaded(sources))];
}

function view(sums, settings) {
  if (sums.by_time.length === 0) return note(t('No calls in this period. Choose a longer one.'));
  const calls = [
    { label: t('Done'), tone: 'good', value: (sum) => sum.calls - sum.questions - sum.refusals - sum.failures },
    { label: t('Asked a person'), tone: 'accent', value: (sum) => sum.questions },
    { label: t('Refused'), tone: 'warn', value: (sum) => sum.refusals },
    { label: t('Failed'), tone: 'bad', value: (sum) => sum.failures },
  ];
  const latency = [{ label: t('Mean'), tone: 'accent', value: (sum) => sum.mean / 1000 }];
  const busiest = (heading, key, groups) => {
    const row = ({ name, calls, refusals, failures, made_writes: made, unknown_writes: unknown, mean, slowest }) => [
      name ? link('activity', { ...settings, [key]: name }, name) : '—',
      ...[...[calls, refusals, failures, made, unknown].map(number), millis(mean / 1000), millis(slowest / 1000)].map((text) => el('span.number', text)),
    ];
    return table([heading, t('Calls'), t('Refused'), t('Failed'), t('Writes made'), t('Writes unknown'), t('Mean'), t('Slowest')], groups.map(row));
  };
  return [
    sums.cut_at && note(t('There are too many calls to sum. These are the latest, from {}.', time(sums.cut_at))),
    el('div.pair', chart(t('Calls'), sums, calls, number), chart(t('Latency'), sums, latency, millis)),
    section(t('The busiest tools and routes'), busiest(t('Tool or route'), 'event', sums.by_event)),
    section(t('The busiest users'), busiest(t('User'), 'user', sums.by_user)),
  ];
}

async function sources() {
  const { sources } = await ask('sources');
  if (sources.length === 0) return note(t('The map has no sources. Add one under sources.'));
  const health = (up) => (up ? badge(t('Up'), 'good') : badge(t('Down'), 'bad'));
  const answer = (outcome) => {
    if (outcome === null) return badge(t('Not called yet'));
    return outcome === 'ok' ? badge(t('Answers'), 'good') : [badge(outcome, 'bad'), ' ', t('The gateway’s log has the cause.')];
  };
  const kinds = { database: t('Database, asked just now'), service: t('HTTP service, by its last call'), server: t('MCP server, by its last call') };
  const row = ({ name, kind, up, outcome, running }) => [name, [health(up), ' ', answer(outcome)].flat(), kinds[kind], number(running)];
  return table([t('Name'), t('State'), t('Kind'), t('Running now')], sources.map(row));
}
