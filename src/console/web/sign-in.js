import { usePassword, useToken } from './api.js';
import { button, el, field, form, note, problem } from './dom.js';
import { beginSignIn, hasProvider, otherAddress } from './provider.js';
import { t } from './words.js';

export function signIn(reason, enter) {
  const onSubmit = ({ name, secret }) => {
    if (name) usePassword(name, secret);
    else useToken(secret.trim());
    enter();
  };
  return el(
    'main.sign-in',
    form(
      'card.stack',
      onSubmit,
      el('h1', 'routegate'),
      reason && problem(reason),
      hasProvider && [providerChoice(), el('p.divider', t('or'))],
      field(t('Name'), el('input', { name: 'name', autocomplete: 'username' }), t('Leave it empty to sign in with a token.')),
      field(t('Password or token'), el('input', { name: 'secret', type: 'password', required: true, autocomplete: 'current-password' })),
      el(hasProvider ? 'button.plain' : 'button.primary', t('Sign in')),
      note(t('No token? Ask an administrator, or run: routegate token create NAME')),
    ),
  );
}

function providerChoice() {
  const address = otherAddress();
  if (!address) return button(t('Sign in with your work account'), beginSignIn, 'primary');
  return el('p', t('To sign in with your work account, open the console at its public address:'), ' ', el('a', { href: address + location.hash }, address));
}
