// Turns on the service worker, and offers a new version when one has been fetched.
import { button, notify } from "../view/dom.ts";

export async function workOffline(): Promise<void> {
  if (!("serviceWorker" in navigator)) return; // as under plain HTTP, away from localhost
  const { serviceWorker } = navigator;
  // The files of two versions do not mix, so all tabs change together. Their work is kept.
  let hasVersion = serviceWorker.controller !== null;
  serviceWorker.oncontrollerchange = () => (hasVersion ? location.reload() : (hasVersion = true));
  const registration = await serviceWorker.register("service-worker.js");
  const offer = () => {
    const { waiting } = registration;
    if (!waiting || !hasVersion) return;
    notify("A new version of this page is ready. ", button("Reload", () => waiting.postMessage("take over")));
  };
  registration.onupdatefound = () => registration.installing?.addEventListener("statechange", offer);
  offer();
}
