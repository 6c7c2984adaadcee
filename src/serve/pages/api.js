// Requests to the server.

import { judge, token } from './token.js';

/** A request that the server refuses for its token waits for a better one. */
export async function request(path, method = 'GET', body = undefined) {
  const tried = await token();
  const headers = { authorization: `Bearer ${tried}`, 'content-type': 'application/json' };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error('The server does not answer.');
  });
  judge(tried, response.status !== 401);
  if (response.status === 401) return request(path, method, body);
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  throw new Error(answer?.error ?? `The server answers ${response.status}.`);
}

export const api = async (...what) => (await request(...what)).json().catch(() => null);

export const query = (values) => `?${new URLSearchParams(values)}`;

/** The address of something about one of a job's results. */
export const about = (id, what, name) => `jobs/${id}/${what}/${encodeURIComponent(name)}`;

/** Queues a job, or repeats one, and shows its page. */
export async function start(path, spec) {
  location.hash = `#/jobs/${(await api(path, 'POST', spec)).id}`;
}

let described;
/** The server's limits and defaults. */
export async function server() {
  return (described ??= await api('server'));
}
