// A map of emergence that is redrawn as its parameters change, beside the series of the chosen cell.

import { about, api, query, server } from './api.js';
import { cellChart } from './chart.js';
import { card, code, facts, h, latest, problem, put, rounded } from './dom.js';
import { grid, methodFields, more } from './fields.js';
import { inFormWords } from './wording.js';

const TITLES = { toe: 'Best estimate', toe_plus: 'Slope + interval', toe_minus: 'Slope − interval' };
const STEPS = { ArrowLeft: 'left', ArrowRight: 'right', ArrowUp: 'up', ArrowDown: 'down' };
const VERDICTS = { no_data: 'No data', no_emergence: 'No emergence', upward: 'Emerges upward', downward: 'Emerges downward' };
const TYPING_PAUSE = 150;

const key = (classes, text) => h('span.key', {}, h(`i.${classes}`), text);
const ticks = (axis, labels) => h(`.ticks.${axis}`, {}, labels.map((label) => h('span', {}, label)));

function legend({ scale, cells, warning }) {
  const styled = (element, style) => Object.assign(element.style, style) && element;
  const share = (number) => `${(100 * number / Math.max(1, cells.upward + cells.downward + cells.no_emergence)).toFixed(1)}%`;
  // Each class begins at a year, and every few of them say which.
  const swatch = (background, at, { length }) => styled(h('span', {},
    at % Math.ceil(length / 6) === 0 && h('b', {}, Math.round(scale.low + at * (scale.high - scale.low) / length))), { background });
  return [
    scale && h('.ramp', {}, scale.colours.map(swatch)),
    h('p', {}, key('grey', 'no emergence'), key('hatched', 'no data')),
    warning && problem(warning),
    h('p.faint', {}, `By the best estimate, ${share(cells.upward)} of the cells with data emerge upward and ${share(cells.downward)} downward.`),
  ];
}

function cellView(cell, { meaning, units }) {
  const { status, toe, toe_plus: plus, toe_minus: minus, band, slope, slope_ci: interval, signal, noise } = cell.outcome;
  const projected = cell.projections.length > 0;
  const year = (value) => (projected ? value ?? 'none' : null);
  return [
    h('h3.verdict', {}, VERDICTS[status], toe != null && ` in ${toe}`),
    h('p.faint', {}, cell.position && `Near ${cell.position.name}: `, meaning, units && units !== '1' && !meaning.includes(units) ? ` (${units})` : null),
    cellChart(cell),
    h('p', {}, key('series', 'yearly index'), band && key('band', 'band'), projected && [key('projection', 'projection'), key('projection.bound', '± interval')]),
    facts([
      [TITLES.toe_plus, year(plus)], [TITLES.toe_minus, year(minus)],
      ['Band', band && band.map((end) => Number(end.toPrecision(5))).join(' to ')],
      ['Slope', slope == null ? null : `${rounded(slope)} ± ${rounded(interval ?? 0)} a year`],
      ['Last signal', signal == null ? null : rounded(signal)], ['Noise', noise == null ? null : rounded(noise)],
    ]),
  ];
}

/** `changed` is told the settings of each new map that differ from the file's. `notice` stands above the map. */
export async function explorer(id, name, notice, changed) {
  const title = `Year of emergence: ${name}`;
  let drawn = await api(about(id, 'maps', name)).catch((error) => error);
  if (drawn instanceof Error) return card(title, problem(drawn.message));
  const { methods, data } = await server();
  const method = methodFields(drawn.parameters, methods);
  let [shown, parameters, position] = ['toe', {}, null];

  const [image, marker] = [h('img', { alt: 'Map of the year of emergence' }), h('.marker', { hidden: true })];
  const [alert, scale, command] = [problem(), h('.stack.tight'), code('')];
  const detail = h('.stack.tight.cell', { 'aria-live': 'polite' }, h('h3', {}, 'One cell'), h('p.faint', {}, 'Click the map, or use the arrow keys on it, to see a cell’s yearly series.'));
  const tabs = Object.entries(TITLES).map(([map, text]) => h('button', { value: map, onclick: () => { shown = map; paint(); } }, text));

  function paint() {
    const map = drawn.maps.find((one) => one.name === shown) ?? drawn.maps[0];
    image.src = map.image;
    for (const tab of tabs) Object.assign(tab, { hidden: drawn.maps.length === 1, ariaPressed: String(tab.value === map.name) });
    put(scale, legend(drawn));
    put(command, drawn.command);
  }

  // Each step starts where the one before it ended, so these requests go one at a time.
  let inspecting = Promise.resolve();
  function inspect(place) {
    inspecting = inspecting.then(async () => {
      const cell = await api(about(id, 'cell', name) + query({ ...parameters, x: position?.x ?? 0.5, y: position?.y ?? 0.5, ...place }));
      position = cell.position;
      Object.assign(marker.style, { left: `${100 * position.x}%`, top: `${100 * position.y}%` });
      marker.hidden = false;
      put(detail, cellView(cell, drawn));
    }).catch((error) => put(detail, problem(error.message)));
  }

  const redraw = latest(async (current) => {
    const wanted = method.values();
    const answer = await api(about(id, 'maps', name) + query(wanted)).catch((error) => error);
    if (!current()) return;
    const failed = answer instanceof Error;
    put(alert, failed && inFormWords(answer.message, 'toe', data));
    view.classList.toggle('stale', failed);
    if (failed) return;
    [drawn, parameters] = [answer, wanted];
    paint();
    changed(drawn.changed);
    if (position) inspect({});
  }, TYPING_PAUSE);

  const onclick = (event) => {
    const box = image.getBoundingClientRect();
    const share = (offset, size) => Math.min(1, Math.max(0, offset / size));
    inspect({ x: share(event.clientX - box.left, box.width), y: share(event.clientY - box.top, box.height) });
  };
  const onkeydown = (event) => {
    if (!(event.key in STEPS) && event.key !== 'Enter') return;
    event.preventDefault();
    inspect(position && event.key in STEPS ? { step: STEPS[event.key] } : {});
  };
  const map = h('.map', { tabindex: 0, role: 'application', 'aria-label': 'Map. The arrow keys move from cell to cell.', onclick, onkeydown }, image, marker);
  const frame = h('.frame', {}, ticks('y', drawn.axes.y), map, ticks('x', drawn.axes.x));
  const view = h('.explorer', {}, h('.stack.tight', {}, h('.row', { role: 'group', 'aria-label': 'Map shown' }, tabs), frame, scale), detail);
  paint();
  return card(title,
    h('.stack', { oninput: redraw }, grid(method.prominent), more(method.folded)), alert, notice, view,
    h('details', {}, h('summary', {}, 'Command line for these settings'), command));
}
