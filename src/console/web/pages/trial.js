// One route's form, which calls it.
import { answerView, folded } from '../answer.js';
import { call, gateway, parseExactly, usesPassword } from '../api.js';
import { code, dialog, el, form, load, note, show, submit } from '../dom.js';
import { fieldsOf, objectText } from '../form.js';
import { t } from '../words.js';

const STAND_IN = 'routegateSecretArgument';

export function trial(route, { canRun }) {
  const { elements, read } = fieldsOf(route.schema, route.secret);
  const [result, command, run] = [el('div', { 'aria-live': 'polite' }), el('div'), submit(t('Run'))];
  const masked = () => read().map(([name, json]) => [name, route.secret.includes(name) ? '"***"' : json]);
  const onSubmit = async () => {
    const args = objectText(read());
    const warning = [el('p', t('This changes real data.')), el('pre', `${route.key}\n${objectText(masked())}`)];
    if (route.writes && !route.confirms && !(await dialog(t('Run it?'), warning, t('Run')))) return;
    run.disabled = true;
    await load(result, async () => answerView(await converse(route, args)), { canRetry: false });
    run.disabled = false;
    run.focus();
    result.scrollIntoView({ block: 'nearest' });
  };
  const fields = form('stack', onSubmit, elements, canRun ? el('div', run) : note(t('To run it, look at the catalogue as yourself.')));
  const showCommand = () => show(command, route.confirms ? note(t('A person must confirm this call, so curl cannot make it.')) : code(curl(route, read())));
  fields.addEventListener('input', showCommand);
  showCommand();
  return el(
    'section.card',
    el('h2', { tabindex: -1 }, route.code ?? route.key),
    route.code && el('p', el('code', route.key)),
    route.description && el('p', route.description),
    fields,
    result,
    folded(t('The same call as curl'), command),
  );
}

/** Puts each of the route's questions to the person, until there is an answer. */
async function converse(route, args) {
  let answer = await call(route.key, args);
  while (answer.question) {
    const { key, message, schema, state, is_yes_or_no: isPlain } = answer.question;
    const { elements, read } = fieldsOf(isPlain ? { properties: {} } : schema);
    const isAccepted = await dialog(route.code, [el('p.question', message), elements], t('Confirm'));
    const content = isPlain ? { ok: true } : parseExactly(objectText(read()));
    answer = await call(route.key, args, { state, responses: { [key]: { action: isAccepted ? 'accept' : 'decline', content } } });
  }
  return answer;
}

/** A secret is left to a shell variable, and the command does not run without it. */
function curl({ key, places, secret }, given) {
  const pairs = given.map(([name, json]) => [name, secret.includes(name) ? `"${STAND_IN}${secret.indexOf(name) + 1}"` : json]);
  const quoted = (text) => `'${text.replaceAll("'", "'\\''").replace(new RegExp(`${STAND_IN}(\\d+)`, 'g'), `'"$\{SECRET_$1:?}"'`)}'`;
  const at = (place) => pairs.filter(([name]) => places[name] === place);
  // Outside a body, the gateway takes a list or an object as its JSON.
  const text = (json) => (json.startsWith('"') ? JSON.parse(json) : json);
  const [method, pattern] = key.split(' ');
  const filled = (whole, rest, name) => {
    const [, json] = at('path').find(([own]) => own === name) ?? [];
    return json ? encodeURIComponent(text(json)).replaceAll('%2F', rest ? '/' : '%2F') : whole;
  };
  const query = String(new URLSearchParams(at('query').map(([name, json]) => [name, text(json)])));
  const body = at('whole_body')[0]?.[1] ?? (at('body').length > 0 && objectText(at('body')));
  const lines = [
    `curl -X ${method} ${quoted(gateway + pattern.replace(/\{(\*?)([^}]+)\}/g, filled) + (query && `?${query}`))}`,
    usesPassword() ? '-u "$NAME:$PASSWORD"' : '-H "Authorization: Bearer $TOKEN"',
    ...at('header').map(([name, json]) => `-H ${quoted(`${name}: ${text(json)}`)}`),
    body && `-H 'Content-Type: application/json' --data-raw ${quoted(body)}`,
  ];
  return lines.filter(Boolean).join(' \\\n  ');
}
