// The filter on the list of wiki pages. A tag or a folder can arrive as ?tag= or ?folder=.
(() => {
  const input = document.querySelector("input#wiki-filter");
  if (!input) return;
  const plain = (text) => text.normalize("NFKC").toLowerCase();
  const fileOf = (item) => decodeURIComponent(item.firstChild.getAttribute("href").slice(5, -5));
  const folders = [...document.querySelectorAll(".rb-folder")].map((element) => ({
    element,
    wasOpen: element.open,
    count: element.querySelector("summary span"),
    pages: [...element.querySelectorAll("li")].map((item) => ({
      item,
      words: plain(`${item.textContent} ${item.dataset.aliases ?? ""} ${fileOf(item)}`),
      tags: plain(item.dataset.tags ?? "").replaceAll(" ", "_").split(","),
    })),
  }));
  const total = folders.reduce((sum, folder) => sum + folder.pages.length, 0);
  const MOST_UNFOLDED = 600; // laying out thousands of rows would make typing lag

  const fits = (page, word) =>
    word.startsWith("#")
      ? word === "#" || page.tags.some((tag) => `#${tag}/`.startsWith(`${word}/`))
      : page.words.includes(word);

  function filter() {
    const words = plain(input.value).split(/\s+/).filter(Boolean);
    let found = 0;
    for (const { element, wasOpen, count, pages } of folders) {
      let here = 0;
      for (const page of pages) {
        const isShown = words.every((word) => fits(page, word));
        if (page.item.hidden === isShown) page.item.hidden = !isShown;
        here += isShown;
      }
      found += here;
      count.textContent = here.toLocaleString("en-GB");
      element.hidden = !here;
      element.open = words.length ? found <= MOST_UNFOLDED : wasOpen;
    }
    document.getElementById("wiki-overview").hidden = words.length > 0;
    document.getElementById("wiki-matches").textContent = words.length
      ? `${found.toLocaleString("en-GB")} of ${total.toLocaleString("en-GB")} pages match.`
      : "";
  }

  input.parentElement.hidden = false;
  input.addEventListener("input", filter);
  const asked = new URLSearchParams(location.search);
  if (asked.has("tag")) input.value = `#${asked.get("tag").replaceAll(" ", "_")}`;
  if (input.value) filter();
  const chosen = folders.find(({ element }) => element.dataset.folder === asked.get("folder"));
  if (chosen) {
    chosen.element.open = chosen.wasOpen = true;
    chosen.element.scrollIntoView();
  }
})();
