// The data directory: as a page, and as a picker of series for the forms.

import { api, query } from './api.js';
import { bytes, code, count, facts, fold, h, period, problem, put, table } from './dom.js';

/** The series shown before the filter has to narrow them, and the variables shown before a fold. */
const MOST_SERIES = 200;
const MOST_VARIABLES = 6;

const join = (directory, name) => (directory ? `${directory}/${name}` : name);
const shape = (dimensions) => dimensions.map(([name, length]) => (length == null ? name : `${name} ${length}`)).join(' × ');

function outline(series) {
  const gaps = series.gaps.length > 0 && `without ${series.gaps.map(period).join(', ')}`;
  const steps = series.steps > 0 && count(series.steps, 'step');
  return [period(series.years), gaps, steps, series.calendar, count(series.files.length, 'file'), series.bytes > 0 && bytes(series.bytes)].filter(Boolean).join(' · ');
}

/** The way to `path` and on to its directories. `step(path, text)` makes each link or button. */
function directories(path, listing, step) {
  const parts = path.split('/').filter(Boolean);
  const above = parts.map((_, depth) => step(parts.slice(0, depth).join('/'), `↑ ${parts[depth - 1] ?? 'Top'}`));
  const below = listing.directories.map((name) => step(join(path, name), `${name}/`));
  return above.length + below.length > 0 && h('.row', { role: 'group', 'aria-label': 'Directories' }, above, below);
}

/** The series as `show` draws each, under a filter if there are many. */
function filtered(series, container, show) {
  const draw = (text) => {
    const words = (one) => `${one.name} ${one.variables.map((variable) => variable.name).join(' ')}`.toLowerCase();
    const found = series.filter((one) => words(one).includes(text.toLowerCase()));
    const more = found.length - MOST_SERIES;
    put(container, found.slice(0, MOST_SERIES).map(show), more > 0 && h('p.faint', {}, `${more} more: narrow them with the filter.`),
      found.length === 0 && h('p.faint', {}, text ? 'Nothing matches.' : 'There are no netCDF files in this directory.'));
  };
  draw('');
  const label = 'Filter by file or variable';
  return [series.length > 8 && h('input', { type: 'search', placeholder: label, 'aria-label': label, oninput: (event) => draw(event.target.value) }), container];
}

export function headerView({ attributes, variables }) {
  const lines = (pairs, indent) => pairs.map(([name, value]) => `${indent}${name} = ${value}\n`).join('');
  const declared = variables.map((variable) => `${variable.type} ${variable.name}(${shape(variable.dimensions)})\n${lines(variable.attributes, '    ')}`);
  return [facts(attributes), code(declared.join(''))];
}

function seriesCard(path, series) {
  const variables = (some) => table(['Variable', 'Meaning', 'Units', 'Dimensions'],
    some.map((variable) => [h('code', {}, variable.name), variable.long_name, variable.units, shape(variable.dimensions)]));
  const rest = series.variables.slice(MOST_VARIABLES);
  const first = series.files[0].path;
  const start = (kind, text) => h('a.button', { href: `#/new/${kind}${query({ path, first })}` }, text);
  return h('section.card', {},
    h('.row.spread', {},
      h('.stack.tight', {}, h('h2', {}, series.name), h('p.faint', {}, outline(series))),
      series.years && h('.row', {}, start('toe', 'Find emergence'), start('average', 'Average'))),
    variables(series.variables.slice(0, MOST_VARIABLES)),
    h('.stack.tight', {},
      rest.length > 0 && fold(count(rest.length, 'more variable'), () => variables(rest)),
      series.files.length > 1 && fold('Files', () => table(['File', 'Years', 'Size'], series.files.map((file) => [file.path, period(file.years), bytes(file.bytes)]))),
      fold('Attributes', async () => headerView(await api(`header${query({ path: first })}`)))));
}

export async function dataPage(page, path) {
  const listing = await api(`data${query({ path })}`);
  put(page,
    h('h1', {}, path ? `Data in ${path}` : 'Data'),
    directories(path, listing, (to, text) => h('a.button', { href: `#/data${query({ path: to })}` }, text)),
    filtered(listing.series, h('.stack'), (series) => seriesCard(path, series)),
    listing.others.length > 0 && fold(count(listing.others.length, 'other file'),
      () => table(['Name', 'Why it cannot be used'], listing.others.map((other) => [other.name, other.reason]))));
}

/** The series that `files` belong to, each with only those of its files. */
async function seriesOf(files) {
  const directories = new Set(files.map((file) => file.slice(0, Math.max(0, file.lastIndexOf('/')))));
  const listings = await Promise.all([...directories].map((path) => api(`data${query({ path })}`).catch(() => ({ series: [] }))));
  const wanted = new Set(files);
  const part = (series) => {
    const own = series.files.filter((file) => wanted.has(file.path));
    if (own.length === 0 || !series.years) return [];
    if (own.length === series.files.length) return [series];
    const years = [own[0].years[0], own.at(-1).years[1]];
    return [{ ...series, name: `Part of ${series.name}`, files: own, years, steps: 0, bytes: own.reduce((sum, file) => sum + file.bytes, 0) }];
  };
  return listings.flatMap((listing) => listing.series).flatMap(part);
}

/**
 * Check boxes for series, in any directories. It starts from the files `earlier`, or else from the
 * series that begins with `first`, and tells `changed` the files whenever the choice changes.
 */
export async function seriesPicker(path, first, earlier, changed) {
  const key = (series) => `${series.files[0].path} ${series.files.length}`;
  const chosen = new Map((await seriesOf(earlier ?? [])).map((series) => [key(series), series]));
  const series = () => [...chosen.values()].sort((a, b) => a.years[0] - b.years[0]);
  const files = () => series().flatMap((one) => one.files.map((file) => file.path));
  const found = new Set(files());
  const lost = (earlier ?? []).filter((file) => !found.has(file));
  // Enter would submit the form.
  const onkeydown = (event) => event.key === 'Enter' && event.target.matches('input') && event.preventDefault();
  const element = h('.stack', { tabindex: -1, onkeydown });
  const box = (one) => {
    const oninput = (event) => {
      if (event.target.checked) chosen.set(key(one), one);
      else chosen.delete(key(one));
      changed(files());
    };
    return h('label.check', {},
      h('input', { type: 'checkbox', checked: chosen.has(key(one)), value: one.files[0].path, oninput }),
      h('span', {}, one.name, h('.faint', {}, outline(one))));
  };
  const open = async (directory, wanted) => {
    const listing = await api(`data${query({ path: directory })}`);
    const here = listing.series.filter((one) => one.years);
    for (const one of here) if (one.files[0].path === wanted) chosen.set(key(one), one);
    const go = (to) => open(to).then(() => element.focus(), (error) => element.append(problem(error.message)));
    put(element,
      lost.length > 0 && problem(`${count(lost.length, 'file')} of the earlier choice cannot be found, such as ${lost[0]}.`),
      directories(directory, listing, (to, text) => h('button', { type: 'button', onclick: () => go(to) }, text)),
      filtered([...chosen.values(), ...here.filter((one) => !chosen.has(key(one)))], h('.stack.tight.choices'), box));
  };
  await open(path, earlier ? null : first);
  changed(files());
  return { element, series, files };
}
