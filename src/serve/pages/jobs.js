// The list of jobs and the page of one, both kept up to date.

import { api, query, server, start } from './api.js';
import { button, card, code, count, duration, h, isActive, moment, pause, problem, put } from './dom.js';
import { link, remarks, results } from './outcome.js';
import { provenanceCard } from './provenance.js';
import { inFormWords } from './wording.js';

const POLL = 500;
const PAGE = 100;

/** Calls `refresh` while `page` is shown and it asks for more. A server that is away is waited for. */
async function watch(page, alert, refresh) {
  const away = problem();
  alert.after(away);
  for (let again = true; again && page.isConnected; await pause(POLL)) {
    if (document.hidden) continue;
    try {
      again = await refresh();
      put(away);
    } catch (error) {
      if (away.textContent !== error.message) put(away, error.message);
    }
  }
}

function story(job) {
  if (job.cancelling) return 'stopping';
  if (job.state === 'queued') return job.ahead > 0 ? `${count(job.ahead, 'job')} waiting before it` : 'next in line';
  if (job.state === 'running') return `${Math.floor(100 * job.progress)}% done${job.attempts > 1 ? ', started again after an interruption' : ''}`;
  return job.started && job.finished && `ran for ${duration((new Date(job.finished) - new Date(job.started)) / 1000)}`;
}

/** A job's state, progress and buttons. `update` changes them in place, so that the focus stays. */
function statusCard(id, heading, alert) {
  const action = (text, act) => button(text, act, alert, { 'aria-label': `${text}: job ${id}` });
  const cancel = action('Cancel', () => api(`jobs/${id}/cancel`, 'POST'));
  const rerun = action('Run again', () => start(`jobs/${id}/rerun`));
  const edit = action('Edit and run again', async () => { location.hash = `#/new/${(await api(`jobs/${id}`)).spec.kind}?from=${id}`; });
  const remove = action('Delete', async () => {
    if (!confirm(`Delete job ${id} and its results?`)) return;
    await api(`jobs/${id}`, 'DELETE');
    location.hash = '#/jobs';
  });
  const [state, line, bar] = [h('span', { role: 'status' }), h('span.faint'), h('progress', { max: 1, 'aria-label': `Progress of job ${id}` })];
  const element = h('.card.job', {}, h('.stack.tight', {}, heading, h('.row', {}, state, line)), h('.row', {}, cancel, rerun, edit, remove), bar);
  const update = (job) => {
    const [words, look] = job.state === 'done' && job.failed_commands > 0 ? ['done, with errors', 'flawed'] : [job.state, job.state];
    if (state.textContent !== words) put(state, words).className = `state ${look}`;
    put(line, [`Job ${id}`, moment(job.submitted), story(job)].filter(Boolean).join(' · '));
    bar.hidden = job.state !== 'running';
    bar.value = job.progress ?? 0;
    cancel.hidden = !isActive(job);
    rerun.hidden = remove.hidden = isActive(job);
  };
  return { element, update };
}

export async function listPage(page, parameters) {
  const [alert, list, rows] = [problem(), h('.stack'), new Map()];
  const empty = h('p.card', { hidden: true }, h('span', {}, 'There are no jobs. ', h('a', { href: '#/new' }, 'Create one.')));
  const older = h('a', { hidden: true }, 'Older jobs');
  put(page, h('h1', {}, 'Jobs'), alert, list, empty, older);
  watch(page, alert, async () => {
    const jobs = await api(`jobs?${parameters}`);
    for (const [id, row] of rows) {
      if (jobs.some((job) => job.id === id)) continue;
      row.element.remove();
      rows.delete(id);
    }
    jobs.forEach((job, at) => {
      if (!rows.has(job.id)) {
        rows.set(job.id, statusCard(job.id, h('h2', {}, h('a', { href: `#/jobs/${job.id}` }, job.title)), alert));
        list.insertBefore(rows.get(job.id).element, list.children[at] ?? null);
      }
      rows.get(job.id).update(job);
    });
    empty.hidden = jobs.length > 0;
    older.hidden = jobs.length < PAGE;
    older.href = `#/jobs${query({ before: jobs.at(-1)?.id })}`;
    return true;
  });
}

/** One of a job's streams of text, which grows in place. */
function streamCard(title, stream, whole) {
  const [text, download] = [code(''), h('a', { download: true }, whole)];
  const element = card(title, text, download);
  const update = (job) => {
    if (text.textContent !== job[stream]) put(text, job[stream]);
    [element.hidden, download.hidden, download.href] = [!job[stream], isActive(job), link(job, `jobs/${job.id}/${stream}`)];
  };
  return { element, update };
}

export async function jobPage(page, id) {
  let job = await api(`jobs/${id}`);
  const { data } = await server();
  const [alert, said, left] = [problem(), h('.stack'), h('.stack')];
  const status = statusCard(id, h('h1', {}, job.title), alert);
  const [output, messages] = [streamCard('Output', 'stdout', 'Download all that it printed'), streamCard('Messages', 'stderr', 'Download all its messages')];
  const provenance = provenanceCard();
  let remarked;
  const show = async () => {
    const shown = isActive(job) ? [] : await results(job);
    put(left, shown);
    for (const part of [status, output, messages, provenance]) part.update(job);
    // A form's messages are all among its remarks, in its own words.
    if (job.spec.kind !== 'script' && job.steps.length > 0) messages.element.hidden = true;
    if (remarked !== (remarked = JSON.stringify([job.error, job.errors, job.warnings]))) put(said, remarks(job, (text) => inFormWords(text, job.spec.kind, data)));
  };
  await show();
  put(page, status.element, alert, said, left, output.element, messages.element, card('Command line', code(job.script)), provenance.element);
  if (!isActive(job)) return;
  watch(page, alert, async () => {
    const soFar = await api(`jobs/${id}/steps`);
    job = isActive(soFar) ? { ...job, ...soFar } : await api(`jobs/${id}`);
    await show();
    return isActive(job);
  });
}
