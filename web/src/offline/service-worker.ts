// Keeps one whole version of the page, and serves it with or without a network.
declare const self: ServiceWorkerGlobalScope;
declare const BUILT: { version: string; files: string[] };

const family = `bmod ${self.registration.scope} `;
const cacheName = family + BUILT.version;

async function fill(): Promise<void> {
  const cache = await caches.open(cacheName);
  await cache.addAll(BUILT.files.map((file) => new Request(file, { cache: "no-cache" })));
}

async function takeOver(): Promise<void> {
  for (const name of await caches.keys()) if (name.startsWith(family) && name !== cacheName) await caches.delete(name);
  await self.clients.claim();
}

async function respond(request: Request): Promise<Response> {
  const { origin, pathname } = new URL(request.url);
  const isPage = [self.registration.scope, `${self.registration.scope}index.html`].includes(origin + pathname);
  const kept = await caches.match(isPage ? "index.html" : request, { cacheName, ignoreVary: true });
  // A copy, since a server may have redirected index.html, and such a response cannot open a page.
  return kept ? new Response(kept.body, kept) : fetch(request);
}

self.oninstall = (event) => event.waitUntil(fill());
self.onactivate = (event) => event.waitUntil(takeOver());
self.onmessage = () => void self.skipWaiting();
self.onfetch = (event) => event.respondWith(respond(event.request));

export {};
