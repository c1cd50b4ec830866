// How the MCP servers differ from the map. It is a part of the Map page.
import { ask } from '../api.js';
import { badge, button, el, load, note, problem, section } from '../dom.js';
import { number, t, time } from '../words.js';

const POLL_MS = 1000;

export default function drift() {
  const place = el('div');
  let timer;
  const refresh = (values) => load(place, () => fetched(values), { quietly: true });
  const fetched = async (values) => {
    clearTimeout(timer);
    const { servers } = await ask('servers', values);
    const isComparing = servers.some((server) => server.is_comparing);
    if (isComparing) timer = setTimeout(() => place.isConnected && refresh(), POLL_MS);
    const action = isComparing ? el('p.note', { role: 'status' }, t('Comparing…')) : button(t('Compare now'), () => refresh({ compare: true }));
    const about = note(t('Agents see only the map’s words, whatever a server says. Comparing starts a server that is not running.'));
    return servers.length === 0 ? [] : section(t('MCP servers'), about, action, servers.map(view));
  };
  refresh();
  return place;
}

function view({ name, compared, failure, total, findings }) {
  const state = total === 0 ? badge(t('No differences'), 'good') : badge(t('Differences: {}', number(total)), 'warn');
  return el(
    'div.server',
    el('h3', name),
    el('p', compared ? [state, ' ', t('Compared at {}.', time(compared))] : badge(t('Not compared yet'))),
    failure && problem(`${t('It could not be asked at {}.', time(failure.time))} ${failure.cause}`),
    total > findings.length && note(t('These are the first {}. routegate lint --connect prints them all.', findings.length)),
    findings.map(finding),
  );
}

function finding({ severity, route, message, hint }) {
  const kind = severity === 'error' ? badge(t('Error'), 'bad') : badge(t('Warning'), 'warn');
  return el('div.finding', el('p', kind, ' ', route && [el('code', route), ' '], message), note(hint));
}
