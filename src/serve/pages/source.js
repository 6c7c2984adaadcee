// The part of a form that chooses series, their variable and its levels.

import { api, query } from './api.js';
import { seriesPicker } from './data.js';
import { h, put } from './dom.js';
import { Lack, enter, selectField } from './fields.js';

/** For files of one step each, which cannot tell it themselves. */
function frequencyOf({ steps, years }) {
  const aYear = steps / (years[1] - years[0] + 1);
  return aYear <= 1 ? 'yearly' : aYear <= 12 ? 'monthly' : 'daily';
}

const levelText = ({ units, numbered }, value) => (numbered ? `Number ${value + 1}` : `${Number(value.toPrecision(6))} ${units === '1' ? '' : units ?? ''}`);

/**
 * Its entries are `inputs`, `variable` and `level DIMENSION`, each after `prefix`.
 * `read()` brings the fields up to date and gives what is chosen.
 */
export async function source(entries, parameters, { prefix = '', hasLevels = true, everyLevel } = {}) {
  const first = prefix ? null : parameters.get('first');
  const picker = await seriesPicker(parameters.get('path') ?? '', first, entries[`${prefix}inputs`], (files) => { entries[`${prefix}inputs`] = files; });
  const variable = selectField(`${prefix}variable`, 'Variable', []);
  const levels = h('.contents');
  const described = new Map();
  let levelFields = [];
  let shown;

  function offerLevels(all) {
    if (shown === (shown = JSON.stringify(all))) return;
    levelFields = all.filter(({ values }) => hasLevels && values.length > 1).map((level) => {
      const choices = level.values.map((value) => [String(value), levelText(level, value)]);
      // A job that named no level had them all.
      const field = selectField(`level ${level.dimension}`, `Level (${level.dimension})`, everyLevel ? [...choices, ['', everyLevel]] : choices, entries.edited ? '' : choices[0][0]);
      return [level.dimension, field];
    });
    put(levels, levelFields.map(([, field]) => field.element));
    enter([levels], entries);
  }

  async function read(liked) {
    const [series, inputs] = [picker.series(), picker.files()];
    const inTime = (series[0]?.variables ?? []).filter((one) => one.dimensions.some(([, length]) => length == null));
    variable.offer(inTime.map((one) => [one.name, one.units ? `${one.name} (${one.units})` : one.name]));
    enter([variable.element], { [variable.input.name]: liked, ...entries });
    if (series.length === 0) {
      offerLevels([]);
      throw new Lack(prefix ? 'Choose the series to subtract.' : 'Choose a series.');
    }
    const name = variable.value();
    const address = `variable${query({ path: inputs[0], name })}`;
    if (!described.has(address)) described.set(address, await api(address));
    const about = described.get(address);
    offerLevels(about.levels);
    const taken = levelFields.filter(([, field]) => field.value() !== '').map(([dimension, field]) => [dimension, Number(field.value())]);
    return {
      spec: { inputs, variable: name, levels: taken.length > 0 ? Object.fromEntries(taken) : undefined },
      units: inTime.find((one) => one.name === name).units,
      years: [series[0].years[0], Math.max(...series.map((one) => one.years[1]))],
      hasGaps: series.some((one, at) => one.gaps.length > 0 || one.years[0] > series[at - 1]?.years[1] + 1),
      frequency: about.frequency ?? frequencyOf(series[0]),
    };
  }
  return { picker: picker.element, fields: [variable.element, levels], read };
}

export const JOINED = 'Several series, such as a historical run and a scenario, are joined in time.';

/** The entries for what a job has chosen. */
export const sourceEntries = ({ inputs, variable, levels = {} }) =>
  ({ inputs, variable: variable ?? undefined, ...Object.fromEntries(Object.entries(levels).map(([name, value]) => [`level ${name}`, String(value)])) });
