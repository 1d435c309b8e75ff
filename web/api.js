// Calls to the server. A failure throws an Error with the server's message, and its `status` if it answered.

async function call(path, options) {
  const response = await fetch(`api/${path}`, options);
  if (response.ok) return response.json();
  // The HTTP layer refuses a request that is too large without a body.
  const { error } = await response.json().catch(() => ({ error: `${response.status} ${response.statusText}` }));
  throw Object.assign(new Error(error), { status: response.status });
}

// How long to wait before asking again. It grows with the work, so that an open page takes a small share of the server.
export const restAfter = (start) => 10 * (performance.now() - start);

export const get = (path, parameters = {}) => call(`${path}?${new URLSearchParams(parameters)}`);

export function post(path, body = {}, signal = null) {
  const headers = { "Content-Type": "application/json" };
  return call(path, { method: "POST", headers, body: JSON.stringify(body), signal });
}
