// Text in the project's language.
import russian from './russian.js';

const language = document.documentElement.lang;

/** Each `{}` takes the next value. */
export function t(english, ...values) {
  const text = language === 'ru' ? russian[english] : english;
  return text.replaceAll('{}', () => values.shift());
}

const times = new Intl.DateTimeFormat(language === 'en' ? 'en-GB' : language, { dateStyle: 'medium', timeStyle: 'medium' });
const numbers = new Intl.NumberFormat(language, { maximumFractionDigits: 1 });

export const time = (moment) => times.format(new Date(moment));
export const number = (value) => numbers.format(value);
export const millis = (value) => t('{} ms', number(value));
