// The steps of an undo: the preview, the question and the report.
import { asText } from './answer.js';
import { askExactly, mayHaveRun } from './api.js';
import { badge, button, dialog, el, link, load, note, problem, table } from './dom.js';
import { exact } from './exact.js';
import { t, time } from './words.js';

const run = (values) => askExactly('undo', values);
const count = (rows) => rows.filter(({ action }) => action !== 'skip').length;

/** Shows in `place` what an undo would do, and offers to do it. `values` has `call`, or `user` and `since`. */
export function offerUndo(place, values, onApplied = () => {}) {
  const preview = () => load(place, async () => offer(await run(values)));
  const offer = ({ rows, fingerprint, in_parts: hasParts }) => {
    if (rows.length === 0) return note(t('No writes by {} are left to undo. Check the name, or try a longer period.', values.user));
    const start = button(values.call ? t('Undo it') : t('Undo them'), () => apply(rows, fingerprint), 'primary');
    const warning = hasParts === true && count(rows) > 0 && note(t('This undo will be committed in parts. If one fails, those before it stay undone.'));
    return [tableOf(rows, false), warning, count(rows) > 0 && el('div.actions', start)];
  };
  const agrees = (rows) =>
    values.call
      ? dialog(t('Undo this call?'), el('p', t('The call of {} at {} will be taken back.', rows[0].event, time(rows[0].time))), t('Undo it'))
      : dialog(t('Undo them?'), el('p', t('Writes by {} to take back: {}.', values.user, count(rows))), t('Undo them'));
  const report = (answer) => {
    if (!answer.applied) return [note(t('The list has changed, so nothing was undone. Look again.')), offer(answer)];
    const failed = answer.rows.filter((row) => row.failed).length;
    const undone = count(answer.rows);
    const totals = el('p', badge(t('Undone: {}', undone), undone > 0 ? 'good' : 'plain'), ' ', failed > 0 && badge(t('Failed: {}', failed), 'bad'));
    return [totals, tableOf(answer.rows, true)];
  };
  const failure = (error) => [
    problem([error.message, ' ', mayHaveRun(error) && t('The undo may have been made. Look again before you repeat it.')]),
    button(t('Look again'), preview),
  ];
  async function apply(rows, fingerprint) {
    if (!(await agrees(rows))) return;
    await load(place, () => run({ ...values, apply: true, previewed: fingerprint }).then(report, failure));
    onApplied();
  }
  preview();
}

function tableOf(rows, isApplied) {
  const actions = isApplied
    ? { revert: t('Reverted'), mark: t('Marked for deletion'), remove: t('Removed'), skip: t('Skipped') }
    : { revert: t('Revert'), mark: t('Mark for deletion'), remove: t('Remove'), skip: t('Skip') };
  const failures = { not_made: t('Not undone'), made: t('Undone in part'), unknown: t('Unknown') };
  const actionOf = ({ action, failed }) => {
    if (failed) return badge(failures[failed], 'bad');
    if (action === 'skip') return badge(actions.skip);
    return badge(actions[action], isApplied ? 'good' : 'warn');
  };
  const row = (write) => [actionOf(write), subjectOf(write), write.event, el('time', time(write.time)), write.reason && exact(write.reason)];
  return el('div.stacked', table([t('Action'), t('Object or call'), t('Tool or route'), t('Time'), t('Remark')], rows.map(row)));
}

function subjectOf({ object, id, call, action }) {
  if (!object) return call && el('code', call);
  // The key of a constant is null, and so is a key that the admin may not see.
  if (id === undefined || (id === null && action === 'skip')) return object;
  return link('history', { name: object, id: asText(id) }, `${object} ${asText(id ?? '')}`);
}
