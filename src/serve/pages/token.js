// The token: taken from the address or asked for, and kept where only this origin, port included, reads it.

import { h, problem } from './dom.js';

const PATTERN = /^(?:.*[?&]token=)?([\w-]+)(?:[&#].*)?$/;

/** The tokens to try, of which the first is in use. One from the address replaces the kept one only if it works. */
const candidates = [new URLSearchParams(location.search).get('token'), localStorage.getItem('token')].map((text) => text?.match(PATTERN)?.[1]).filter(Boolean);
if (location.search) history.replaceState(null, '', location.pathname + location.hash);

let asking;
let wasRefused = false;

/** Shows a page in place of the current one, which stays as it is. */
function ask() {
  const main = document.querySelector('main');
  const input = h('input', { name: 'token', type: 'password', autocomplete: 'off', required: true });
  const alert = problem(wasRefused && 'The server does not accept that token. It may have a new one.');
  return new Promise((resolve) => {
    const onsubmit = (event) => {
      event.preventDefault();
      const token = input.value.trim().match(PATTERN)?.[1];
      if (!token) return alert.replaceChildren('That is neither a token nor an address with one.');
      page.remove();
      main.hidden = false;
      return resolve(token);
    };
    const page = h('.entrance', {}, h('form.card', { onsubmit },
      h('h1', {}, 'This server needs its token'),
      h('p', {}, 'When ncserve starts, it prints an address that ends in ?token=… Paste that address, or the token alone.'),
      h('label.field', {}, h('span', {}, 'Token'), input), alert,
      h('.row', {}, h('button.primary', { type: 'submit' }, 'Continue'))));
    main.hidden = true;
    main.before(page);
    input.focus();
  });
}

export async function token() {
  if (candidates.length === 0) {
    asking ??= ask().then((given) => { candidates.push(given); asking = null; });
    await asking;
  }
  return candidates[0];
}

export function judge(tried, isAccepted) {
  if (isAccepted) localStorage.setItem('token', tried);
  else if (candidates[0] === tried) wasRefused = Boolean(candidates.shift());
}
