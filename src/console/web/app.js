// The frame around the pages. The address's fragment names the page and its settings.
import { ask, hasCredentials, signOut, useToken } from './api.js';
import { badge, button, el, link, load, problem, show } from './dom.js';
import activity from './pages/activity.js';
import catalogue from './pages/catalogue.js';
import clients from './pages/clients.js';
import edits from './pages/edits.js';
import history from './pages/history.js';
import inbox from './pages/inbox.js';
import journal from './pages/journal.js';
import overview from './pages/overview.js';
import request from './pages/request.js';
import rights from './pages/rights.js';
import tokens from './pages/tokens.js';
import undo from './pages/undo.js';
import { finishSignIn } from './provider.js';
import { signIn } from './sign-in.js';
import { waitingCount } from './waiting.js';
import { t } from './words.js';

function pagesFor({ admin, has_inbox: hasInbox, has_grants: hasGrants, lacks_profile: lacksProfile }) {
  return Object.entries({
    overview: !lacksProfile && [t('Overview'), overview],
    inbox: hasInbox && [t('Inbox'), inbox],
    catalogue: !lacksProfile && [t('Catalogue'), catalogue],
    journal: !lacksProfile && [t('Journal'), journal],
    clients: hasGrants && [t('Connected clients'), clients],
    activity: admin && [t('Activity'), activity],
    edits: admin && [t('Map'), edits],
    rights: admin && [t('Rights'), rights],
    tokens: admin && [t('Tokens'), tokens],
    history: admin?.objects && [t('History'), history],
    undo: admin?.has_undo && [t('Undo'), undo],
  }).filter(([, page]) => page);
}

function frame(gateway) {
  const [, wanted, id, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)/);
  const pages = pagesFor(gateway);
  // The asker may open a request too, and need not have an inbox.
  const oneRequest = wanted === 'inbox' && id && ['inbox', [t('Request for approval'), () => request(gateway, id)]];
  const [name, [title, page]] = oneRequest || (pages.find(([own]) => own === wanted) ?? pages[0]);
  const tab = ([own, [label]]) => el('a', { href: `#${own}`, 'aria-current': own === name && 'page' }, label, own === 'inbox' && [' ', waitingCount()]);
  document.title = `${title} · ${gateway.project}`;
  return [
    el(
      'header',
      el('strong', gateway.project),
      el('nav', pages.map(tab)),
      el('div.account', el('span', gateway.user), gateway.admin && badge('admin'), button(t('Sign out'), () => signOut())),
    ),
    el(
      'main',
      el('h1', { tabindex: -1 }, title),
      gateway.stale && name !== 'edits' && staleNotice(gateway),
      page(gateway, Object.fromEntries(new URLSearchParams(query))),
    ),
  ];
}

function staleNotice({ admin }) {
  const next = admin ? link('edits', {}, t('See why')) : t('Tell whoever edits it.');
  return problem([t('The last edit of the map was refused, and the one before it is being served.'), ' ', next]);
}

function askToSignIn(reason) {
  show(document.body, signIn(reason, open));
  document.querySelector('form :is(button:enabled, input)').focus();
}

async function open() {
  if (!hasCredentials()) return askToSignIn();
  const make = async () => {
    try {
      return frame(await ask('overview'));
    } catch (error) {
      if (error.status === 403) signOut(t('This user may not open the console. By default it needs the profile “user”.'));
      if (hasCredentials()) throw error;
    }
  };
  await load(document.body, make, { quietly: true });
  document.querySelector('main > h1')?.focus();
}

async function start() {
  try {
    const token = await finishSignIn();
    if (token) useToken(token);
  } catch (error) {
    if (!hasCredentials()) return askToSignIn(error.message);
  }
  return open();
}

addEventListener('hashchange', open);
addEventListener('signed-out', ({ detail }) => askToSignIn(detail));
start();
