// The parts that pages are built from. Text is only ever added as text, never as markup.
import { t } from './words.js';

const present = (children) => children.flat(2).filter((child) => ![null, undefined, false, ''].includes(child));

/** `tag` may carry classes, as in `p.note`. An attribute named `on...` is a listener. */
export function el(tag, ...children) {
  const [name, ...classes] = tag.split('.');
  const element = ['svg', 'g', 'rect', 'title'].includes(name)
    ? document.createElementNS('http://www.w3.org/2000/svg', name)
    : document.createElement(name);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith('on')) element.addEventListener(key.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(key, value === true ? '' : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

export const show = (parent, ...children) => parent.replaceChildren(...present(children));
export const badge = (text, tone = 'plain') => el(`span.badge.${tone}`, text);
export const note = (text) => el('p.note', text);
export const problem = (text) => el('p.problem', { role: 'alert' }, text);
export const button = (text, onclick, style = 'plain') => el(`button.${style}`, { type: 'button', onclick }, text);
export const submit = (text) => el('button.primary', text);
export const field = (label, control, hint) => el('label.field', el('span', label), control, hint && el('small', hint));
export const section = (title, ...children) => el('section.card', el('h2', title), ...children);
export const facts = (pairs) => el('dl', pairs.filter(([, value]) => value).map(([name, value]) => [el('dt', name), el('dd', value)]));
export const link = (page, values, ...children) => el('a', { href: `#${page}?${new URLSearchParams(values)}` }, ...children);

/** `options` are pairs of a value and its label. */
export function select(name, options, chosen) {
  return el('select', { name }, options.map(([value, label]) => el('option', { value, selected: value === chosen }, label)));
}

export const periods = (name, chosen = '24h') =>
  select(name, [['1h', t('The last hour')], ['24h', t('The last day')], ['7d', t('The last week')], ['30d', t('The last 30 days')]], chosen);

export const userChoice = (users, chosen, anyone) =>
  select('user', [...(anyone ? [['', anyone]] : []), ...users.map((user) => [user, user])], chosen);

/** The fields of a form that are filled in. */
export const valuesOf = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ''));

export function form(style, onSubmit, ...children) {
  const element = el(`form.${style}`, ...children);
  element.addEventListener('submit', (event) => {
    event.preventDefault();
    onSubmit(valuesOf(element));
  });
  return element;
}

export function table(headings, rows) {
  const head = el('tr', headings.map((heading) => el('th', { scope: 'col' }, heading)));
  const body = rows.map((cells) => el('tr', cells.map((cell) => el('td', [cell]))));
  return el('div.scrolls', { tabindex: 0 }, el('table', el('thead', head), el('tbody', body)));
}

export function code(text) {
  const block = el('pre', { tabindex: 0 }, text);
  const copy = button(t('Copy'), async () => {
    getSelection().selectAllChildren(block);
    // Plain HTTP has no clipboard, and leaves the text selected.
    await navigator.clipboard?.writeText(text).then(() => show(copy, t('Copied')), () => {});
  });
  return el('div.code', block, copy);
}

const latestWork = new WeakMap();

/** Shows that `place` is loading, and then what `make` gives, or why it failed. */
export async function load(place, make, { quietly = false, canRetry = true } = {}) {
  latestWork.set(place, make);
  if (!quietly) show(place, el('p.note', { role: 'status' }, t('Loading…')));
  const retry = () => button(t('Try again'), () => load(place, make));
  const content = await make().catch((error) => [problem(error.message), canRetry && retry()]);
  if (latestWork.get(place) === make && content) show(place, content);
}

export function loaded(make) {
  const place = el('div');
  load(place, make);
  return place;
}

/** Gives true if the person agrees. The safe button has the focus. */
export function dialog(title, content, agree) {
  return new Promise((resolve) => {
    const close = el('button.plain', { type: 'button', autofocus: true, onclick: () => box.close() }, agree ? t('Cancel') : t('Close'));
    // The second half of a double click was meant for whatever opened this.
    const onclick = (event) => event.detail > 1 && event.preventDefault();
    const actions = el('div.actions', close, agree && el('button.primary', { onclick }, agree));
    const box = el('dialog', { 'aria-label': title }, form('stack', () => box.close('yes'), el('h2', title), content, actions));
    box.addEventListener('close', () => {
      resolve(box.returnValue === 'yes');
      box.remove();
    });
    document.body.append(box);
    box.showModal();
  });
}
