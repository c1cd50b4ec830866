// One request for approval: what is asked, the decision and its outcome.
import { askExactly, mayHaveRun } from '../api.js';
import { badge, button, el, facts, field, loaded, note, problem, section, show } from '../dom.js';
import { exact, exactValue } from '../exact.js';
import { LOOK_EVERY_MS, lookAgain } from '../waiting.js';
import { t, time } from '../words.js';
import { previewSection } from './preview.js';

// A tap that was meant for the page before must not decide anything.
const PAUSE_MS = 700;

// An unknown outcome can still become known, once the gateway that runs the call reaches its state again.
const ENDED = 3;
const stageOf = (status) => ({ '': 0, pending: 1, running: 2, unknown: 2 })[status] ?? ENDED;

export default function request(gateway, id) {
  const back = gateway.has_inbox && el('p', el('a', { href: '#inbox' }, t('← All requests')));
  return el('div.request', back, loaded(async () => view(await askExactly('request', { id }), gateway)));
}

function view({ request: shown, refusal }, gateway) {
  const isWaiting = shown.status === 'pending';
  const about = facts([
    [t('Asked by'), el('strong', exact(shown.user))],
    [t('Client'), shown.client && exact(shown.client)],
    [t('Tool or route'), el('code', shown.tool ?? shown.route)],
    [t('Asked at'), time(shown.created)],
    [t('Expires'), isWaiting && time(shown.expires)],
    [t('Request id'), el('code', shown.id)],
  ]);
  return [
    section(t('What is asked'), el('p.summary', exact(shown.summary)), about),
    section(t('Arguments'), argumentsView(shown.arguments)),
    isWaiting && !refusal && previewSection(shown.id),
    decisionSection(shown, refusal, gateway),
  ];
}

function argumentsView(all) {
  const pairs = Object.entries(all).map(([name, value]) => [el('dt', el('code', exact(name))), el('dd.boxed', exactValue(value))]);
  if (pairs.length === 0) return note(t('The call has no arguments.'));
  return [el('dl.arguments', pairs), JSON.stringify(all).includes('"***"') && note(t('A secret, or a field that you may not read, is shown as ***.'))];
}

function decisionSection(first, refusal, { user, has_inbox: hasInbox }) {
  const { id } = first;
  const [outcome, trouble] = [el('div', { 'aria-live': 'polite' }), el('div')];
  const reason = el('textarea', { name: 'reason', rows: 2, maxlength: 1000 });
  // The second half of a double click was meant for whatever was there before.
  const onClick = (decision) => (event) => event.detail < 2 && decide(decision);
  const buttons = [button(t('Reject'), onClick('reject'), 'danger'), button(t('Approve'), onClick('approve'), 'primary')];
  const [reasonField, actions] = [field(t('Reason, if you reject it'), reason), el('div.actions', buttons)];
  const element = section(t('Decision'), !refusal && [reasonField, actions], trouble, outcome);
  const enable = (isOn) => buttons.forEach((one) => (one.disabled = !isOn));
  let [status, isSending] = ['', false];

  const update = (latest) => {
    // An answer that was slow to come must not bring back an earlier state.
    if (latest.status === status || stageOf(latest.status) < stageOf(status)) return;
    const isOvertaken = status === 'pending' && !refusal && latest.decided_by && latest.decided_by !== user;
    ({ status } = latest);
    show(trouble, isOvertaken && problem(t('Someone else has decided this request meanwhile.')));
    show(outcome, (refusal || status !== 'pending') && outcomeView(latest, refusal));
    if (status === 'pending') return;
    actions.remove();
    // What the approver has typed stays, unless it has become the request's reason.
    if (reason.value === '' || latest.reason === reason.value.trim()) reasonField.remove();
    reason.readOnly = true;
  };
  const refresh = async () => update((await askExactly('request', { id })).request);

  async function decide(decision) {
    const values = decision === 'reject' && reason.value.trim() ? { id, reason: reason.value.trim() } : { id };
    isSending = true;
    enable(false);
    show(trouble, el('p.note', { role: 'status' }, t('Sending the decision…')));
    try {
      update(await askExactly(decision, values));
    } catch (error) {
      const warning = mayHaveRun(error) && t('Your decision may have been made. This page shows the outcome as soon as the gateway reports it.');
      show(trouble, problem([error.message, ' ', warning]));
      await refresh().catch(() => {});
    }
    isSending = false;
    enable(true);
    element.scrollIntoView({ block: 'nearest' });
    if (hasInbox) lookAgain();
  }
  const follow = async () => {
    if (!element.isConnected || stageOf(status) === ENDED) return;
    const error = !document.hidden && !isSending && (await refresh().catch((failure) => failure));
    if (error && !mayHaveRun(error) && error.status !== 429) show(trouble, problem(error.message));
    else setTimeout(follow, LOOK_EVERY_MS);
  };

  update(first);
  enable(false);
  setTimeout(() => enable(true), PAUSE_MS);
  setTimeout(follow, LOOK_EVERY_MS);
  return element;
}

function outcomeView({ status, decided_by: approver, reason, result, error }, refusal) {
  const [label, tone, advice] = {
    pending: [t('Waits for approval'), 'accent', refusal],
    running: [t('Running'), 'accent', t('It was approved, and has not ended yet.')],
    done: [t('Done'), 'good'],
    failed: [t('Call failed'), 'bad'],
    unknown: [t('Unknown'), 'bad', t('It was approved, and its change may have been made. Check the data before anyone asks again.')],
    rejected: [t('Rejected'), 'warn'],
    expired: [t('Not decided in time'), 'plain', t('The request has expired, and nothing was run.')],
  }[status];
  return [
    facts([
      [t('Outcome'), badge(label, tone)],
      [status === 'rejected' ? t('Rejected by') : t('Approved by'), approver && exact(approver)],
      [t('Reason'), reason && exact(reason)],
    ]),
    advice && note(advice),
    error && problem(exact([error.message ?? error.code, error.hint].filter(Boolean).join(' '))),
    result !== undefined && [el('h3', t('Result')), el('div.boxed', exactValue(result))],
  ];
}
