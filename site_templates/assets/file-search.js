// A page that is opened from the file system cannot start a worker from a file, but can from a
// blob. search-worker.js holds the theme's worker as text.
if (location.protocol === "file:") {
  window.Worker = class extends Worker {
    constructor() {
      super(URL.createObjectURL(new Blob([searchWorkerSource], { type: "text/javascript" })));
    }
  };
}
