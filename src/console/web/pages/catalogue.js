import { ask } from '../api.js';
import { badge, el, field, form, load, note, select, show, userChoice, valuesOf } from '../dom.js';
import { number, t } from '../words.js';
import { trial } from './trial.js';

const MOST_LISTED = 100;

export default function catalogue(gateway) {
  const kinds = { tool: t('Tool'), resource: t('Resource'), prompt: t('Prompt'), route: t('Route') };
  const [list, detail] = [el('div.list'), el('div.detail')];
  const viewer = gateway.admin && userChoice(gateway.admin.users, '', t('Myself'));
  const filters = form(
    'filters',
    () => list.querySelector('button')?.click(),
    field(t('Search'), el('input', { name: 'search', type: 'search' })),
    field(t('Kind'), select('kind', [['', t('All')], ...Object.entries(kinds)])),
    viewer && field(t('As seen by'), viewer),
  );
  let routes = [];

  const entry = (route) => {
    const onclick = ({ currentTarget }) => {
      list.querySelector('[aria-current]')?.removeAttribute('aria-current');
      currentTarget.setAttribute('aria-current', 'true');
      show(detail, trial(route, { canRun: !viewer?.value }));
      detail.querySelector('h2').focus();
    };
    const title = el('span', el('code', route.code ?? route.key), badge(kinds[route.kind]), route.writes && badge(t('Writes'), 'warn'));
    return el('button.entry', { type: 'button', onclick }, title, el('small', route.description));
  };
  const listing = () => {
    const { search = '', kind } = valuesOf(filters);
    const words = search.toLowerCase().split(/\s+/);
    const textOf = (route) => [route.code, route.key, route.description].join(' ').toLowerCase();
    const found = routes.filter((route) => (!kind || route.kind === kind) && words.every((word) => textOf(route).includes(word)));
    if (found.length === 0) return note(t('Nothing matches. Try fewer words, or another kind.'));
    const more = found.length > MOST_LISTED && note(t('The first {} of {}. Search to see the others.', MOST_LISTED, number(found.length)));
    return [more, found.slice(0, MOST_LISTED).map(entry)];
  };
  const fetchRoutes = () => {
    show(detail, note(t('Choose one from the list to see its form.')));
    load(list, async () => {
      ({ routes } = await (viewer?.value ? ask('catalogue_of', { user: viewer.value }) : ask('catalogue')));
      return listing();
    });
  };
  filters.addEventListener('input', ({ target }) => (target === viewer ? fetchRoutes() : show(list, listing())));
  fetchRoutes();
  return [filters, el('div.split', list, detail)];
}
