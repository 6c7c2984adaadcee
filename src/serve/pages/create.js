// The page of a form: its draft, its prediction and its submission.
//
// A form's `entries` are what the user has entered, by the names of its fields; the others follow the
// chosen series. `make(entries)` gives its cards and `spec()`, and `entries(spec)` goes the other way.

import { api, query, server, start } from './api.js';
import { averageForm } from './average.js';
import { button, bytes, card, code, count, duration, h, note, pause, problem, put } from './dom.js';
import { draft } from './draft.js';
import { Lack, checkField, enter, grid, labelled, textField } from './fields.js';
import { toeForm, variantForm } from './toe.js';
import { flagsIn, inFormWords, withLine } from './wording.js';

const TYPING_PAUSE = 250;

const scriptForm = {
  entries: ({ script, errexit, arguments: words }) => ({ script, errexit, arguments: words.map((word) => `${word}\n`).join('') }),

  make() {
    const area = (name, rows, more) => h('textarea', { name, rows, spellcheck: 'false', autocapitalize: 'off', ...more });
    const script = area('script', 12, { 'aria-label': 'Script', placeholder: 'ncra tas_*.nc mean.nc\nncplot -v tas mean.nc mean.png' });
    const words = area('arguments', 2);
    const errexit = checkField('errexit', 'Stop at the first failure', true);
    const hint = 'Operators and shell built-ins only. Name inputs as you would in the data directory, or under $DATA. The files that the script leaves are its results.';
    const spec = () => {
      if (!script.value.trim()) throw new Lack('Paste a script.');
      return { script: script.value, errexit: errexit.value(), arguments: words.value ? words.value.replace(/\n$/, '').split('\n') : [] };
    };
    const listed = labelled('Arguments', words, 'Optional: $1, $2 and so on, each on a line');
    return { cards: [card('Script', h('p.faint', {}, hint), script, errexit.element, listed)], spec };
  },
};

const FORMS = { toe: toeForm, variant: variantForm, average: averageForm, script: scriptForm };
const TABS = { toe: 'Time of emergence', average: 'Average or difference', script: 'Script' };

function waitView({ waiting, running, wait_seconds: seconds, unpredicted }, slots) {
  if (waiting + running < slots) return null;
  const ahead = `${count(waiting + running, 'job')} ahead`;
  if (seconds === 0) return h('p', {}, `It waits for ${ahead}, whose time is not known.`);
  return h('p', {}, `Predicted wait: ${unpredicted > 0 ? 'at least ' : ''}`, h('strong', {}, duration(seconds)), `, for ${ahead}.`);
}

/** What the server's prediction says, and whether it holds a doubt that the user may overrule. */
function predictionView(prediction, { limits, jobs }, reword) {
  const results = Math.max(0, prediction.write_bytes - prediction.intermediate_bytes);
  const doubts = [
    prediction.seconds > limits.seconds && `That is over the limit of ${duration(limits.seconds)} for a job.`,
    results > limits.output_bytes && `That is over the limit of ${bytes(limits.output_bytes)} for a job’s output.`,
  ].filter(Boolean);
  const warnings = prediction.warnings.slice(0, 10).map(withLine).map(reword);
  const view = [
    h('p', {}, 'Predicted time: ', h('strong', {}, duration(prediction.seconds)), `. It reads ${bytes(prediction.read_bytes)} and leaves about ${bytes(results)}.`),
    waitView(prediction, jobs), doubts.map(problem), [...prediction.notes, ...new Set(warnings)].map(note),
    prediction.uncounted.slice(0, 5).map(({ line, what }) => h('p.faint', {}, `Not counted, line ${line}: ${what}`)),
  ];
  return { view, isDoubtful: doubts.length > 0 };
}

/** The entries of the job that is being edited. */
async function earlierEntries(kind, id) {
  const { spec } = await api(`jobs/${Number(id)}`);
  if (spec.kind !== kind) throw new Error(`Job ${id} is of another kind.`);
  return { ...await FORMS[kind].unsaid?.(), ...FORMS[kind].entries(spec), title: spec.title ?? '' };
}

export async function createPage(page, kind, parameters) {
  if (!Object.hasOwn(FORMS, kind)) throw new Error('There is no such form.');
  const [edited, first] = [parameters.get('from'), kind === 'script' ? null : parameters.get('first')];
  const kept = draft(kind, edited ? `job ${edited}` : first ?? '');
  const entries = kept.entries ?? (edited ? await earlierEntries(kind, edited) : {});
  const [form, about] = await Promise.all([FORMS[kind].make(entries, parameters), server()]);
  const reword = (message) => inFormWords(message, kind, about.data);
  const title = textField('title', 'Title', '', 'Optional');
  const prediction = h('.stack.tight', { id: 'prediction', role: 'status' });
  const [command, unsaved] = [code(''), problem()];
  const shown = h('details', { hidden: true }, h('summary', {}, 'Command line'), command);
  const submitter = h('button.primary', { type: 'submit' }, 'Submit job');
  const overruler = button('Run it anyway', () => submit(true));

  const refuse = (error) => {
    put(prediction, error instanceof Lack ? h('p.faint', {}, error.message) : problem(reword(error.message)));
    for (const flag of flagsIn(error.message)) {
      for (const control of element.querySelectorAll(`[name='${flag}'], [name='${flag}-first'], [name='${flag}-last']`)) {
        control.ariaInvalid = 'true';
        control.closest('details')?.setAttribute('open', '');
      }
    }
  };

  // The check of the form as it stands: a promise of its spec, and of whether that was accepted.
  let check;
  let asking = Promise.resolve();
  async function examine(isCurrent, isEdit) {
    const spec = await (async () => ({ kind, title: title.value(), ...await form.spec() }))().catch((error) => error);
    if (!isCurrent()) return {};
    // An uploaded file is among the entries only now.
    if (isEdit) save();
    const isComplete = !(spec instanceof Error);
    if (isComplete) await pause(TYPING_PAUSE).then(() => asking);
    if (!isCurrent()) return {};
    const answer = isComplete ? await (asking = api('estimate', 'POST', spec).catch((error) => error)) : spec;
    if (!isCurrent()) return {};
    if (answer instanceof Error) {
      refuse(answer);
      submitter.disabled = true;
      // A script may mean to fail, and a job may be right although it could not be predicted.
      overruler.hidden = !isComplete || !(kind === 'script' || /^no prediction|does not answer/.test(answer.message));
      return { spec };
    }
    const { view, isDoubtful } = predictionView(answer, about, reword);
    put(prediction, view);
    put(command, answer.script);
    [shown.hidden, submitter.disabled, overruler.hidden] = [kind === 'script', isDoubtful, !isDoubtful];
    return { spec, isAccepted: !isDoubtful };
  }
  function changed(isEdit) {
    put(prediction, h('p.faint', {}, 'Predicting…'));
    [shown.hidden, submitter.disabled, overruler.hidden] = [true, false, true];
    for (const control of element.querySelectorAll('[aria-invalid]')) control.ariaInvalid = null;
    const own = (check = examine(() => check === own, isEdit));
  }

  let isSubmitting = false;
  async function submit(isOverruled) {
    if (isSubmitting) return;
    isSubmitting = true;
    const awaited = check;
    const { spec, isAccepted } = await awaited;
    if (awaited === check && element.isConnected && (isAccepted || isOverruled)) {
      if (await start('jobs', spec).then(() => true, refuse)) return kept.forget();
    }
    prediction.scrollIntoView({ block: 'nearest' });
    isSubmitting = false;
  }

  function save() {
    put(unsaved, !kept.save(entries) && 'The browser has no room for this draft, which will be lost if you leave the page.');
  }
  const oninput = ({ target }) => {
    if (target.type === 'search') return;
    if (target.name && target.type !== 'file') entries[target.name] = target.type === 'checkbox' ? target.checked : target.value;
    save();
    changed(true);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    submit(false);
  };
  const element = h('form.stack', { oninput, onsubmit }, form.cards, card('Run', grid(title), prediction, shown, unsaved, h('.row', {}, submitter, overruler)));
  enter([element], entries);

  const origin = parameters.has('first') ? query({ path: parameters.get('path') ?? '', first: parameters.get('first') }) : '';
  const tab = ([name, text]) => h('a.button', { href: `#/new/${name}${origin}`, 'aria-current': name === kind && 'true' }, text);
  const discard = button('Discard it', () => {
    kept.forget();
    dispatchEvent(new Event('hashchange'));
  });
  put(page,
    h('h1', {}, edited ? `New job, from job ${edited}` : 'New job'),
    h('.row', {}, Object.entries(TABS).map(tab)),
    kept.entries && h('.row', {}, h('span.faint', {}, 'This is the draft that you left.'), discard) || null,
    element);
  changed(false);
}
