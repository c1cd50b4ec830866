// The fields in which two states of a business object differ.
import { el, table } from './dom.js';
import { exact } from './exact.js';
import { t } from './words.js';

/** A state is null where the object does not exist. `view` shows one plain value. */
export function changesView(earlier, later, view) {
  const [before, after] = [earlier, later].map((state) => new Map(leaves(state ?? {})));
  const isChanged = (path) => JSON.stringify(before.get(path)) !== JSON.stringify(after.get(path));
  const changed = [...new Set([...after.keys(), ...before.keys()])].filter(isChanged);
  const cell = (tag, state, path) => el(tag, state.has(path) && view(state.get(path)));
  const row = (path) => [el('code', exact(JSON.parse(path).join('.'))), cell('del', before, path), cell('ins', after, path)];
  return changed.length > 0 && table([t('Field'), t('Before'), t('After')], changed.map(row));
}

/** Each plain value with its path. The path is JSON, because a name can have a dot in it. */
function leaves(value, path = []) {
  if (value === null || typeof value !== 'object' || JSON.isRawJSON?.(value)) return [[JSON.stringify(path), value]];
  return Object.entries(value).flatMap(([key, member]) => leaves(member, [...path, Array.isArray(value) ? Number(key) + 1 : key]));
}
