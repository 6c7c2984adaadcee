// The form for a statistic over time, as a map or a line, and for differences.

import { bytes, card, h, put } from './dom.js';
import { Lack, checkField, enter, grid, ifShown, periodEntries, periodField, selectField, textField } from './fields.js';
import { JOINED, source, sourceEntries } from './source.js';
import { LABELS, YEARS } from './wording.js';

const RESULTS = [['time', 'Map, over all the time'], ['area', 'Line, of the area mean']];
const STATISTICS = [['mean', 'Mean'], ['percentile', 'Percentile'], ['min', 'Minimum'], ['max', 'Maximum'], ['std', 'Standard deviation'], ['trend', 'Trend, with its significance']];
const PLACES = [['', 'Everywhere'], ['box', 'Box'], ['point', 'Point'], ['region', 'Region from a file']];
const SUBTRACTED = [['', 'Nothing'], ['same', 'Other years of this series'], ['other', 'Another series']];
const CORNERS = { box: [['west', 'West', '°E'], ['east', 'East', '°E'], ['south', 'South', '°N'], ['north', 'North', '°N']], point: [['lon', 'Longitude', '°E'], ['lat', 'Latitude', '°N']] };
const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
/** In Base64 this leaves room in a request. */
const MOST_UPLOADED = 2.5e6;

/** As people type them: `49,3`, `−120`, `120°W`. */
function number(text, label, unit = '') {
  if (!text) throw new Lack(`Fill in “${label}”.`);
  const [, digits, side] = text.replace('−', '-').match(/^([-+]?(?:\d+[.,]?\d*|[.,]\d+))\s*[°%]?\s*([NSEW]?)$/i) ?? [];
  const sign = { '°E': { E: 1, W: -1 }, '°N': { N: 1, S: -1 } }[unit]?.[side?.toUpperCase()];
  if (digits === undefined || (side && (!sign || digits.startsWith('-')))) throw new Error(`“${label}” needs a number, not ${text}.`);
  return Number(digits.replace(',', '.')) * (sign ?? 1);
}

function years(text, label) {
  if (text && !/^-?\d+,-?\d+$/.test(text)) throw new Error(`“${label}” needs a first and a last year, or neither.`);
  return text ? text.split(',').map(Number) : undefined;
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split('base64,')[1] ?? ''), onerror: () => reject(reader.error) });
    reader.readAsDataURL(file);
  });
}

/** Keeps the chosen files in `entries['region-files']`, since a file field cannot be filled in again. */
function regionField(entries) {
  const chosen = h('small');
  let reading = Promise.resolve();
  const oninput = () => {
    const files = [...input.files];
    reading = (async () => {
      delete entries['region-files'];
      const size = files.reduce((sum, file) => sum + file.size, 0);
      if (size > MOST_UPLOADED) throw new Error(`“Region” takes at most ${bytes(MOST_UPLOADED)}, not ${bytes(size)}. Simplify its outlines, or keep only the features that you need.`);
      entries['region-files'] = Object.fromEntries(await Promise.all(files.map(async (file) => [file.name, await base64(file)])));
    })();
  };
  const input = h('input', { type: 'file', name: 'region', multiple: true, accept: '.geojson,.json,.shp,.shx,.dbf,.prj,.cpg', oninput });
  const value = async () => {
    await reading;
    const names = Object.keys(entries['region-files'] ?? {});
    put(chosen, names.length > 0 ? `Uses ${names.join(', ')}` : 'GeoJSON, or a .shp with its .dbf and .prj');
    if (names.length === 0) throw new Lack('Choose the region’s file.');
    return entries['region-files'];
  };
  return { element: h('label.field', {}, h('span', {}, LABELS.region), input, chosen), value };
}

function placeFields(entries) {
  const kind = selectField('place', 'Place', PLACES);
  const corners = Object.entries(CORNERS).flatMap(([owner, some]) => some.map(([name, label, unit]) => {
    const field = textField(name, label, '');
    put(field.unit, unit);
    return { ...field, owner, read: () => number(field.value(), label, unit) };
  }));
  const [region, features] = [regionField(entries), textField('features', 'Features', '', 'Their names, with commas; empty for all')];
  const show = () => {
    for (const field of [...corners, region, features]) field.element.hidden = (field.owner ?? 'region') !== kind.value();
  };
  const value = async () => {
    if (kind.value() === 'region') return { region: { files: await region.value(), names: features.value() || undefined } };
    return kind.value() ? { [kind.value()]: corners.filter(({ owner }) => owner === kind.value()).map((field) => field.read()) } : undefined;
  };
  return { fields: [kind, ...corners, region, features], show, value };
}

function monthsField() {
  const boxes = MONTHS.map((name, at) => checkField(`month ${at + 1}`, name));
  const hint = h('small', {}, 'None for all. With January, December joins the next year');
  const element = h('.field', { role: 'group', 'aria-label': LABELS.months }, h('span', {}, LABELS.months), h('.row.months', {}, boxes.map((box) => box.element)), hint);
  const value = () => boxes.flatMap((box, at) => (box.value() ? [at + 1] : []));
  return { element, value: () => value().length > 0 && value() };
}

function entriesOf(spec) {
  const { place = {}, minus, statistic = 'mean', anomaly } = spec;
  const [kind = ''] = Object.keys(place);
  const isPercentile = /^p\d/.test(statistic);
  return {
    ...sourceEntries(spec), ...periodEntries('years', spec.years), ...periodEntries('base', anomaly?.years), ...periodEntries('baseline', minus?.years),
    ...Object.fromEntries((spec.months ?? []).map((month) => [`month ${month}`, true])),
    ...Object.fromEntries((CORNERS[kind] ?? []).map(([name], at) => [name, String(place[kind][at])])),
    over: spec.over, by: spec.by ?? 'year', 'time-weights': spec.time_weights, anomaly: Boolean(anomaly), csv: spec.csv ?? kind === 'point',
    statistic: isPercentile ? 'percentile' : statistic, percentile: isPercentile ? statistic.slice(1) : undefined,
    place: kind, 'region-files': place.region?.files, features: place.region?.names ?? '',
    minus: minus ? (minus.inputs ? 'other' : 'same') : '', 'minus-inputs': minus?.inputs ?? undefined, 'minus-variable': minus?.variable,
    edited: true,
  };
}

export const averageForm = {
  entries: entriesOf,

  async make(entries, parameters) {
    const [input, other] = await Promise.all([
      source(entries, parameters, { everyLevel: 'All; the first is plotted' }), source(entries, parameters, { prefix: 'minus-', hasLevels: false })]);
    const over = selectField('over', LABELS['area-weights'], RESULTS);
    const statistic = selectField('statistic', 'Statistic', STATISTICS);
    const percentile = textField('percentile', 'Percentile', '95', 'From 0 to 100');
    const step = selectField('by', LABELS.by, [['year', 'Year'], ['month', 'Month']]);
    const [period, months, place] = [periodField('years', YEARS.average, '', 'Empty for all'), monthsField(), placeFields(entries)];
    const weights = checkField('time-weights', LABELS['time-weights']);
    const anomaly = checkField('anomaly', `${LABELS.anomaly}: subtract the usual value of each time of year`);
    const base = periodField('base', LABELS.base, '', 'Of the usual values; empty for the years above');
    const csv = checkField('csv', 'Also as a CSV table');
    const minus = selectField('minus', 'Subtract', SUBTRACTED);
    const baseline = periodField('baseline', 'Years to subtract', '', 'Empty for all');
    const another = h('.stack', {}, other.picker, grid(other.fields), h('p.faint', {}, 'A map on another grid is brought to the first’s, and other units are converted.'));
    const cards = [
      card('Series', input.picker, h('p.faint', {}, JOINED)),
      card('Statistic', grid(input.fields, over, statistic, percentile, step), weights.element, anomaly.element, grid(base), csv.element),
      card('Time and place', grid(period), months.element, grid(place.fields)),
      card('Difference', grid(minus, baseline), another),
    ];
    const spec = async () => {
      const chosen = await input.read().catch((error) => error);
      const isLine = over.value() === 'area';
      if (chosen.spec) {
        const suggested = { ...periodEntries('years', chosen.hasGaps ? undefined : chosen.years), 'time-weights': chosen.frequency === 'monthly' };
        enter(cards, { ...suggested, csv: isLine || entries.place === 'point', ...entries });
      }
      place.show();
      another.hidden = minus.value() !== 'other';
      const [percent, by] = [ifShown(percentile, statistic.value() === 'percentile'), ifShown(step, isLine && chosen.frequency !== 'yearly')];
      const [baseYears, baselineYears] = [ifShown(base, anomaly.value()), ifShown(baseline, minus.value())];
      const listed = ifShown(months, chosen.frequency !== 'yearly');
      if (!chosen.spec) throw chosen;
      const subtracted = another.hidden ? {} : (await other.read(chosen.spec.variable)).spec;
      return {
        ...chosen.spec, over: over.value(), by, years: years(period.value(), YEARS.average), months: listed, place: await place.value(),
        statistic: percentile.element.hidden ? statistic.value() : `p${number(percent, 'Percentile')}`,
        time_weights: weights.value(), csv: csv.value(),
        anomaly: anomaly.value() ? { years: years(baseYears, LABELS.base) } : undefined,
        minus: minus.value() ? { ...subtracted, years: years(baselineYears, 'Years to subtract') } : undefined,
      };
    };
    return { cards, spec };
  },
};
