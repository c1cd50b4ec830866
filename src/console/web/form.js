// The fields of a JSON Schema's object. The gateway checks the values, and names what is wrong.
import { el, field, select } from './dom.js';
import { t } from './words.js';

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?$/;

/** `read` gives each filled field as a pair of its name and its JSON text. */
export function fieldsOf(schema, secret = []) {
  const fields = Object.entries(schema.properties).map(([name, property]) => {
    const required = schema.required?.includes(name) && property.default === undefined;
    const { control, json } = controlOf(name, property, secret.includes(name));
    control.required = required;
    const usual = property.default !== undefined && t('By default: {}', JSON.stringify(property.default));
    const hint = [property.description, usual].filter(Boolean).join(' · ');
    return { name, control, json, element: field(required ? `${name} *` : name, control, hint) };
  });
  const read = () => fields.filter(({ control }) => control.value !== '').map(({ name, control, json }) => [name, json(control.value)]);
  return { elements: fields.map(({ element }) => element), read };
}

export const objectText = (pairs) => `{${pairs.map(([name, json]) => `${JSON.stringify(name)}:${json}`).join(',')}}`;

function controlOf(name, property, isSecret) {
  const types = [property.type ?? []].flat();
  const choices = property.enum ?? (property.type === 'boolean' ? [true, false] : null);
  if (choices) {
    const options = choices.map((choice) => [JSON.stringify(choice), String(choice)]);
    return { control: select(name, [['', ''], ...options]), json: (text) => text };
  }
  const isNumeric = types.includes('integer') || types.includes('number');
  const isCompound = types.length === 0 || types.includes('object') || types.includes('array');
  const json = (text) => {
    const isMeantAsJson = isCompound && (!types.includes('string') || /^\s*([[{]|null$)/.test(text));
    return (isNumeric && NUMBER.test(text)) || (isMeantAsJson && isJson(text)) ? text : JSON.stringify(text);
  };
  if (isSecret) return { control: el('input', { name, type: 'password', autocomplete: 'off' }), json };
  if (property.format === 'date') return { control: el('input', { name, type: 'date' }), json };
  if (isNumeric) return { control: el('input', { name, autocomplete: 'off' }), json };
  return { control: el('textarea', { name, rows: isCompound ? 3 : 1, placeholder: isCompound && 'JSON', spellcheck: 'false' }), json };
}

export function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
