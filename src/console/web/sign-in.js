import { usePassword, useToken } from './api.js';
import { el, field, form, note, problem, submit } from './dom.js';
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
      field(t('Name'), el('input', { name: 'name', autocomplete: 'username' }), t('Leave it empty to sign in with a token.')),
      field(t('Password or token'), el('input', { name: 'secret', type: 'password', required: true, autocomplete: 'current-password' })),
      submit(t('Sign in')),
      note(t('No token? Ask an administrator, or run: routegate token create NAME')),
    ),
  );
}
