// Requests to the server, each with the token from the page's address.

const token = new URLSearchParams(location.search).get("token") ?? "";

/** Characters; a browser refuses to keep more than 64 KB on its way. */
const MOST_KEPT_ALIVE = 20000;

/** Names this tab until it is reloaded. */
export const TAB = crypto.randomUUID();

/** The server's refusal, in words for the user. A status of 0 means that it did not answer. */
export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @typedef {Record<string, string | number | boolean>} Query */

/** An address that the browser can fetch by itself, as for a download. @param {string} path @param {Query} [query] */
export function address(path, query = {}) {
  const pairs = Object.entries({ ...query, token }).map(([name, value]) => [name, String(value)]);
  return `/api/${path}?${new URLSearchParams(pairs)}`;
}

/** @param {string} path @param {Query} [query] @param {RequestInit} [settings] */
export async function request(path, query, settings) {
  const response = await fetch(address(path, query), settings).catch(() => {
    throw new Refusal("The server does not answer.", 0);
  });
  if (!response.ok) {
    const body = await response.json().catch(() => ({}));
    throw new Refusal(body.detail ?? "The server failed. Its terminal says why.", response.status);
  }
  return response;
}

/** @param {string} path @param {Query} [query] @returns {Promise<any>} */
export async function get(path, query) {
  return (await request(path, query)).json();
}

/** The request outlives the page, so closing a tab loses no edit. @param {string} path @param {object} body */
export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const text = JSON.stringify(body);
  const keepalive = text.length < MOST_KEPT_ALIVE;
  return (await request(path, {}, { method: "POST", headers, body: text, keepalive })).json();
}

/** Open a source in this tab. @param {{path?: string, demo?: string, stream?: string}} choice */
export async function openSource(choice) {
  const { id } = await post("sources", choice);
  location.assign(`/?${new URLSearchParams({ token, source: id })}`);
}

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
