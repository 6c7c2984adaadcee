// What a job has to show: its errors and notes, and once it has ended its maps, plots and downloads.

import { about, api, request, start } from './api.js';
import { button, bytes, card, code, count, fold, h, note, problem, put, table } from './dom.js';
import { explorer } from './emergence.js';
import { withLine } from './wording.js';

/** The live maps that are drawn without being asked for, since each is held in the server's memory. */
const OPEN_MAPS = 3;
/** A table up to this size is shown as well as offered. */
const SHOWN_TABLE_BYTES = 2000;
const SHOWN_TABLES = 4;

/** A link that needs no token, for an image or a download. */
export const link = (job, path) => `api/${path}?key=${job.key}`;

export function remarks(job, reword) {
  const errors = job.errors.map(withLine).filter((error) => error !== job.error);
  const unlisted = job.failed_commands - job.errors.length;
  const notes = [...job.notes, ...new Set(job.warnings.map(withLine).map(reword))];
  return [
    job.error && problem(reword(job.error)),
    errors.length > 0 && card(job.state === 'done' ? 'Errors' : 'Other errors',
      h('.stack.tight', {}, errors.map((error) => problem(reword(error)))), unlisted > 0 && h('p.faint', {}, `${unlisted} more are among the messages.`)),
    notes.length > 0 && card('Converted, left out or doubtful', h('.stack.tight', {}, notes.map(note))),
  ];
}

function downloads(job, notices) {
  const rows = job.results.map(({ name, bytes: size }) => [h('a', { href: link(job, about(job.id, 'files', name)), download: true }, name), bytes(size)]);
  const total = bytes(job.results.reduce((sum, file) => sum + file.bytes, 0));
  return card('Downloads', notices,
    job.state !== 'done' && note('These are the files that it had finished when it stopped.'),
    rows.length > 1 && h('.row', {}, h('a.button', { href: link(job, `jobs/${job.id}/archive`), download: true }, `All ${count(rows.length, 'file')} as a zip, ${total}`)),
    h('.steps', {}, table(['File', 'Size'], rows)));
}

/** A live map. While it differs from the job's result, that is said beside it and in each of `places`. */
function liveMap(job, name, places) {
  const notices = [h('.stack.tight'), ...places.map((place) => place.appendChild(h('.stack.tight')))];
  const changed = (settings) => notices.forEach((notice, at) => {
    const alert = problem();
    const text = at === 0 ? 'This map is not saved.' : `These hold the job’s own settings, not those now shown on the map of ${name}.`;
    const make = () => start('jobs', { kind: 'variant', job: job.id, file: name, settings });
    put(notice, Object.keys(settings).length > 0 && [h('.note.row.spread', {}, text, button('Make the shown map a job', make, alert)), alert]);
  });
  return explorer(job.id, name, notices[0], changed);
}

async function tableCard(job, { name }) {
  const text = await (await request(about(job.id, 'files', name))).text();
  const [heads, ...rows] = text.trim().split('\n').map((line) => line.split(',').map((cell) => h('span.whole', {}, /^-?\d+\.\d{7,}/.test(cell) ? Number(Number(cell).toPrecision(7)) : cell)));
  return card(name, text.includes('"') ? code(text) : h('.steps', {}, table(heads, rows)));
}

export async function results(job) {
  if (job.results.length === 0) return [];
  const [byPlots, byDownloads] = [h('.stack.tight'), h('.stack.tight')];
  const map = (name, at) => {
    const draw = () => liveMap(job, name, [byPlots, byDownloads]);
    return at < OPEN_MAPS ? draw() : fold(`Year of emergence: ${name}`, draw);
  };
  const picture = ({ name }) => h('figure', {},
    h('img', { loading: 'lazy', src: link(job, about(job.id, 'files', name)), alt: `The plot ${name}` }), h('figcaption.faint', {}, name));
  const pictures = job.results.filter(({ name }) => /\.(png|svg)$/.test(name)).map(picture);
  const tables = job.results.filter((file) => file.name.endsWith('.csv') && file.bytes <= SHOWN_TABLE_BYTES).slice(0, SHOWN_TABLES);
  return [
    await Promise.all((await api(`jobs/${job.id}/emergence`)).map(map)),
    pictures.length > 0 && card('Plots', byPlots, pictures),
    await Promise.all(tables.map((file) => tableCard(job, file))),
    downloads(job, byDownloads),
  ];
}
