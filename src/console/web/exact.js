// Text that someone else has chosen, shown so that it cannot pass for other text.
import { el } from './dom.js';
import { t } from './words.js';

// These have no shape of their own, look like a plain space, or pile up over other lines.
const INVISIBLE = /((?:(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\u{1D159}]|(?<=\p{M}{3})\p{M})+)/u;
const RIGHT_TO_LEFT = String.raw`[\u0590-\u08FF\uFB1D-\uFDFF\uFE70-\uFEFC\u{10800}-\u{10FFF}\u{1E800}-\u{1EFFF}]`;
const RIGHT_TO_LEFT_WORDS = new RegExp(`(${RIGHT_TO_LEFT}+(?: ${RIGHT_TO_LEFT}+)*)`, 'u');

const codeOf = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, '0')}`;

/** Each invisible character is replaced by its code. */
export function exact(text) {
  const element = el('span.exact');
  text.split(INVISIBLE).forEach((part, index) => {
    if (index % 2) {
      const codes = Array.from(part, (character) => (character === '\n' ? '↵' : codeOf(character)));
      element.append(el('mark', { title: t('Invisible characters') }, codes.join(' ')));
      if (part.includes('\n')) element.append('\n');
      return;
    }
    // Without isolation, such words would change the order of the numbers around them.
    part.split(RIGHT_TO_LEFT_WORDS).forEach((words, place) => element.append(place % 2 ? el('bdi', words) : words));
  });
  return element;
}

/** A string has quotes, so that `"5"` and `5` differ. Any other value is shown as its JSON. */
export function exactValue(value) {
  if (typeof value === 'string') return el('q.value', exact(value));
  const element = el('span.value');
  for (const line of JSON.stringify(value, null, 2).split('\n')) element.append(el('span.under', exact(line)));
  return element;
}
