// Labelled form fields, and those for the parameters of toe. A field is `{element, value()}`.

import { h, put } from './dom.js';
import { LABELS, YEARS } from './wording.js';

/** Something that has yet to be entered, which is no fault. */
export class Lack extends Error {}

export const labelled = (label, control, hint) => h('label.field', {}, h('span', {}, label), control, h('small', {}, hint));

/** `unit` and `hint` are elements, for text that follows the other fields. */
export function textField(name, label, value, hint) {
  const input = h('input', { name, value, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' });
  const unit = h('span.unit');
  const element = labelled(label, h('.pair', {}, input, unit), hint);
  return { element, input, unit, hint: element.lastChild, value: () => input.value.trim() };
}

export function selectField(name, label, choices, value, hint) {
  const input = h('select', { name });
  let offered;
  const offer = (some, chosen = input.value) => {
    if (offered !== (offered = JSON.stringify(some))) put(input, some.map(([key, text]) => h('option', { value: key, selected: key === chosen }, text)));
  };
  offer(choices, value);
  return { element: labelled(label, input, hint), input, offer, value: () => input.value };
}

export function checkField(name, label, checked) {
  const input = h('input', { type: 'checkbox', name, checked });
  return { element: h('label.check', {}, input, label), input, value: () => input.checked };
}

/** Two years, whose value is `1950,1999`, or empty if both are. */
export function periodField(name, label, value, hint) {
  const [first, last] = ['first', 'last'].map((end, at) =>
    h('input', { name: `${name}-${end}`, value: value.split(',')[at], inputmode: 'numeric', 'aria-label': `${label}, ${end} year` }));
  const element = h('.field', { role: 'group', 'aria-label': label }, h('span', {}, label), h('.pair', {}, first, 'to', last), hint && h('small', {}, hint));
  return { element, value: () => (first.value.trim() || last.value.trim() ? `${first.value.trim()},${last.value.trim()}` : '') };
}

/** The entries of the period field `name`. */
export const periodEntries = (name, years) => ({ [`${name}-first`]: String(years?.[0] ?? ''), [`${name}-last`]: String(years?.[1] ?? '') });

/** Gives each field within `elements` its value from `entries`, if that has one which it can take. */
export function enter(elements, entries) {
  for (const control of elements.flatMap((element) => [...element.querySelectorAll('[name]')])) {
    const value = entries[control.name];
    if (value === undefined || control.type === 'file') continue;
    if (control.type === 'checkbox') control.checked = value;
    else if (control.value !== value && (!control.options || [...control.options].some((option) => option.value === value))) control.value = value;
  }
}

/** Shows a field only if it `applies`, and then gives its value unless that is empty. */
export function ifShown(field, applies) {
  field.element.hidden = !applies;
  return (applies && field.value()) || undefined;
}

const METHODS = [['trend', 'Projected trend'], ['snr', 'Signal to noise'], ['ks', 'Kolmogorov–Smirnov'], ['departure', 'Departure from extremes']];
const BANDS = [['range', 'Share of the range'], ['percentile', 'Share of the values']];
const PERIODS = ['history', 'trend', 'climatology'];

/** Each with its choices or its hint. */
const PROMINENT = {
  method: METHODS,
  tolerance: 'The share of the history inside the band',
  history: 'The years that a place is used to',
  trend: 'The years that give the slope',
  ratio: 'The ratio that counts as emergence',
  'ks-window': 'Years compared with the history',
};
const FOLDED = {
  climatology: 'Their mean starts the projection',
  band: BANDS,
  confidence: 'Of the slope’s interval, or of the test',
  start: 'A year',
  years: 'Years',
  'min-years': 'The least that make a date count',
};

function methodField(name, about, value) {
  const label = LABELS[name] ?? YEARS.toe;
  if (Array.isArray(about)) return selectField(name, label, about, value);
  return (PERIODS.includes(name) ? periodField : textField)(name, label, value, about);
}

/** The fields for toe's method. `values()` gives, and shows, those that the chosen method reads. */
export function methodFields(initial, methods) {
  const make = (some) => Object.entries(some).map(([name, about]) => [name, methodField(name, about, initial[name])]);
  const [prominent, folded] = [make(PROMINENT), make(FOLDED)];
  const fields = new Map([...prominent, ...folded]);
  const values = () => {
    const used = methods[fields.get('method').value()];
    for (const [name, field] of fields) field.element.hidden = !used.includes(name);
    return Object.fromEntries(used.map((name) => [name, fields.get(name).value()]));
  };
  values();
  const elements = (some) => some.map(([, field]) => field.element);
  return { prominent: elements(prominent), folded: elements(folded), values };
}

/** The entries of the fields for toe's `settings`. */
export const settingEntries = (settings) => Object.assign({}, ...Object.entries(settings).map(([name, text]) =>
  (PERIODS.includes(name) ? periodEntries(name, text.split(',')) : { [name]: text })));

export const grid = (...fields) => h('.fields', {}, fields.flat().map((field) => field.element ?? field));
export const more = (...fields) => h('details', {}, h('summary', {}, 'More settings'), grid(...fields));
