// Adapts Material's search. It loads before the theme's own script.
window.Worker = class extends Worker {
  // A page that is opened from the file system cannot start a worker from a file, but can from a
  // blob. search-worker.js holds the theme's worker as text.
  constructor(url, options) {
    const needsBlob = location.protocol === "file:" && String(url).includes("/workers/search.");
    const blob = () => new Blob([searchWorkerSource], { type: "text/javascript" });
    super(needsBlob ? URL.createObjectURL(blob()) : url, options);
  }

  // Each Chinese or Japanese character is indexed as a word, so a query needs all of its own.
  postMessage(message, ...rest) {
    if (typeof message?.data === "string") {
      const data = message.data.replace(/[\u3040-\u30ff\u3400-\u9fff]/g, " +$& ").trim();
      message = { ...message, data };
    }
    super.postMessage(message, ...rest);
  }
};

// Material searches on a key's release, which pasting or an input method does not cause.
addEventListener("input", ({ target }) => {
  if (target.matches(".md-search__input")) target.dispatchEvent(new KeyboardEvent("keyup"));
});
