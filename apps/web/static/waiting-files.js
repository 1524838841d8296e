// Holds the files that have not been sent yet, so that they outlive a reload. Where the browser refuses, they do not.

const ABANDONED_MS = 86_400_000; // a tab that was closed cannot clear its own

const settled = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

let opened = null;

async function withStore(use) {
  try {
    opened ??= settled(Object.assign(indexedDB.open("threadkeep"), { onupgradeneeded: ({ target }) => target.result.createObjectStore("files") }));
    return await settled(use((await opened).transaction("files", "readwrite").objectStore("files")));
  } catch {
    return undefined;
  }
}

export const newKey = () => [Date.now(), Math.random()];
export const hold = (key, file) => withStore((store) => store.put(file, key));
export const held = (key) => withStore((store) => store.get(key));
export const release = (key) => withStore((store) => store.delete(key));
export const releaseAbandoned = () => release(IDBKeyRange.upperBound([Date.now() - ABANDONED_MS]));
