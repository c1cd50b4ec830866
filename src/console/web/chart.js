// Bars over time.
import { el } from './dom.js';
import { time } from './words.js';

/** `series` are stacked from the bottom. Each has a `label`, a `tone`, and a `value` of one step's sums. */
export function chart(title, { by_time: sums, first, last, step }, series, format) {
  const total = (sum) => series.reduce((all, { value }) => all + value(sum), 0);
  const top = Math.max(...sums.map(total)) || 1;
  const startOf = (index) => time((index * step) / 1000);
  const bar = (sum) => {
    let y = 100;
    const piece = ({ tone, value }) => {
      const height = (value(sum) / top) * 100;
      y -= height;
      return el(`rect.${tone}`, { x: sum.name - first + 0.1, y, width: 0.8, height });
    };
    const said = series.map(({ label, value }) => `${label}: ${format(value(sum))}`);
    return el('g', el('title', [startOf(sum.name), ...said].join('\n')), series.map(piece));
  };
  const frame = { viewBox: `0 0 ${last - first + 1} 100`, preserveAspectRatio: 'none', role: 'img', 'aria-label': title };
  return el(
    'figure.card',
    el('figcaption', el('h2', title), series.map(({ label, tone }) => el(`span.key.${tone}`, label))),
    el('small', format(top)),
    el('svg', frame, sums.map(bar)),
    el('div.axis', el('small', startOf(first)), el('small', startOf(last))),
  );
}
