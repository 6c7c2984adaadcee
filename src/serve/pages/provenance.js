// What a job reads, with which settings, and its steps so far.

import { about, api } from './api.js';
import { headerView } from './data.js';
import { bytes, card, code, count, duration, facts, fold, h, isActive, moment, period, put, table } from './dom.js';
import { LABELS, YEARS } from './wording.js';

/** The inputs that are listed without being asked for, and the results whose headers are offered. */
const FEW = 6;
const MOST_HEADERS = 200;

function parameters(spec) {
  const levels = Object.entries(spec.levels ?? {}).map(([name, value]) => [`Level (${name})`, Number(value.toPrecision(6))]);
  const settings = Object.entries(spec.settings ?? {}).map(([name, text]) => [LABELS[name] ?? YEARS.toe, name === 'months' ? text : text.replace(',', '–')]);
  const { place = {}, minus, anomaly } = spec;
  const region = place.region && [...Object.keys(place.region.files), place.region.names].filter(Boolean).join(', ');
  return [
    ['Variable', spec.variable], ...levels, ...settings, [LABELS.global, spec.global],
    ['From', spec.job && h('a', { href: `#/jobs/${spec.job}` }, `${spec.file} of job ${spec.job}`)],
    ['Statistic', spec.over && (spec.statistic ?? 'mean')], [LABELS.by, spec.over === 'area' ? spec.by ?? 'year' : null],
    [YEARS.average, period(spec.years)], [LABELS.months, spec.months?.join(', ')], ['Weights', spec.time_weights ? 'the length of each step' : null],
    ['Box (W, E, S, N)', place.box?.join(', ')], ['Point (°E, °N)', place.point?.join(', ')], [LABELS.region, region],
    [LABELS.anomaly, anomaly && `from ${period(anomaly.years) ?? 'all its years'}`],
    ['Subtracted', minus && [minus.inputs?.[0] ?? 'the same series', minus.variable, period(minus.years)].filter(Boolean).join(', ')],
    ['At the first failure', spec.kind === 'script' ? (spec.errexit ? 'it stops' : 'it goes on') : null],
    ...(spec.arguments ?? []).map((word, at) => [`$${at + 1}`, word]),
  ];
}

function inputsView({ inputs, read }) {
  const files = inputs.length > 0 ? inputs : read;
  const list = () => table(['Input', 'Size', inputs.length > 0 ? 'Changed' : ''], files.map((file) => [file.name, file.bytes > 0 && bytes(file.bytes), moment(file.modified)]));
  return files.length > FEW ? fold(count(files.length, 'input file'), list) : files.length > 0 && list();
}

function stepsView(job) {
  const state = (step) => (step.failed ? 'failed' : step.seconds != null ? duration(step.seconds) : isActive(job) ? 'running' : 'stopped');
  return job.steps.length > 0 && table(['Line', 'Step', 'Time'], job.steps.map((step) => [step.line, h('code', {}, step.command), h('span.whole', {}, state(step))]));
}

/** `update` redraws only the parts that have changed, so that folds and scrolling stay. */
export function provenanceCard() {
  const [summary, inputs, steps, folds] = [h('div'), h('div'), h('.steps'), h('.stack.tight')];
  const drawn = new Map();
  const draw = (element, basis, view) => {
    if (drawn.get(element) !== JSON.stringify(basis)) put(element, view());
    drawn.set(element, JSON.stringify(basis));
  };
  const update = (job) => {
    const times = ['submitted', 'started', 'finished'].map((name) => [name[0].toUpperCase() + name.slice(1), moment(job[name])]);
    const history = [...times, ['Attempts', job.attempts > 1 ? job.attempts : null], ['Exit status', job.status], ['Made by', job.version && `ncops ${job.version}`]];
    draw(summary, history, () => facts([...parameters(job.spec), ...history]));
    draw(inputs, job.inputs.length || job.read.length, () => inputsView(job));
    draw(steps, [job.steps, job.state], () => stepsView(job));
    const recorded = job.spec.kind !== 'script' && job.results.some((file) => file.name === 'provenance.json');
    const datasets = job.results.filter(({ name }) => /\.nc4?$/.test(name));
    const headers = () => datasets.slice(0, MOST_HEADERS).map(({ name }) =>
      fold(`History and attributes of ${name}`, async () => headerView(await api(about(job.id, 'header', name)))));
    draw(folds, job.results.length, () => [
      recorded && fold('Parameters and timings', async () => code(JSON.stringify(await api(about(job.id, 'files', 'provenance.json')), null, 2))),
      datasets.length > FEW ? fold('History and attributes of the results', headers) : headers(),
    ]);
  };
  return { element: card('Provenance', summary, inputs, steps, folds), update };
}
