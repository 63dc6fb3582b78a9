// Filters and sorts a list by its rows' data attributes. Only a page of rows is in the document
// at once, so thousands stay quick. The choices are kept in the address, and the page's totals
// and CSV follow them.
(() => {
  const PAGE = 100;
  const TESTS = {
    is: (value, wanted) => value === wanted,
    has: (value, wanted) => ` ${value} `.includes(` ${wanted} `),
    from: (value, wanted) => value !== "" && value >= wanted,
    to: (value, wanted) => value !== "" && value.slice(0, wanted.length) <= wanted,
    least: (value, wanted) => value !== "" && Number(value) >= Number(wanted),
    text: (value, wanted) => wanted.toLowerCase().split(/\s+/).every((word) => value.includes(word)),
  };
  const collator = new Intl.Collator(undefined, { sensitivity: "base" });
  const number = (n, digits = 0) => n.toLocaleString("en-GB", { minimumFractionDigits: digits, maximumFractionDigits: digits });

  // As a bill is worded: unknown is a word, never a zero.
  function sum(rows, field) {
    const known = rows.filter((row) => row.values[field] !== "");
    const has = (mark) => rows.some((row) => row.values.marks.includes(mark));
    if (rows.length && !known.length) return has("partial") ? "unpriced" : "unmetered";
    const usd = known.reduce((total, row) => total + Number(row.values[field]), 0);
    const marks = [has("partial") && "partial", field === "cost" && has("recorded") && "part recorded"].filter(Boolean);
    const text = usd > 0 && usd < 0.005 ? "<$0.01" : `$${number(usd, 2)}`;
    return marks.length ? `${text} (${marks.join(", ")})` : text;
  }

  // Unknown values come last in either direction.
  function sorted(rows, order) {
    const field = order.replace(/^-/, "");
    const sign = field === order ? 1 : -1;
    const known = rows.filter((row) => row.values[field]);
    const isNumber = known.every((row) => !isNaN(row.values[field]));
    const compare = isNumber ? (a, b) => a - b : collator.compare;
    known.sort((a, b) => sign * compare(a.values[field], b.values[field]));
    return [...known, ...rows.filter((row) => !row.values[field])];
  }

  function mount(listing) {
    const form = listing.querySelector("form");
    const holder = listing.querySelector("[data-rows]");
    const headings = [...listing.querySelectorAll("[data-sort]")];
    const sorter = form.elements.sort;
    const usual = headings[0]?.dataset.sort ?? "";
    const rows = [...holder.children].map((node) => {
      const text = `${node.textContent} ${node.dataset.id ?? ""} ${node.dataset.branch ?? ""}`.toLowerCase();
      return { node, values: { ...node.dataset, text } };
    });
    const footer = Object.assign(document.createElement("p"), { className: "rb-quiet" });
    const count = Object.assign(document.createElement("span"), { role: "status" });
    const more = Object.assign(document.createElement("button"), { className: "rb-button", textContent: "Show more" });
    footer.append(count, more);
    listing.append(footer);
    let limit = PAGE;
    const totals = [...document.querySelectorAll("[data-count], [data-sum]")].map((node) => ({ node, whole: node.textContent }));
    const download = document.querySelector(`.rb-download[href$="/${listing.dataset.listing}.csv"]`);
    const file = download?.href;

    function follow(matching) {
      const isWhole = matching.length === rows.length;
      for (const { node, whole } of totals) {
        const counted = `${number(matching.length)} of ${whole}`;
        node.textContent = isWhole ? whole : node.dataset.sum ? sum(matching, node.dataset.sum) : counted;
      }
      if (!download) return;
      URL.revokeObjectURL(download.href);
      const lines = [listing.dataset.csv, ...matching.map((row) => row.values.csv)];
      const csv = () => URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
      Object.assign(download, { href: matching === rows ? file : csv(), download: `${listing.dataset.listing}.csv` });
    }

    function show() {
      let matching = rows;
      for (const control of form.querySelectorAll("[data-filter]")) {
        const field = control.dataset.field ?? control.name;
        const test = TESTS[control.dataset.filter];
        if (control.value) matching = matching.filter((row) => test(row.values[field], control.value));
      }
      if (sorter?.value) matching = sorted(matching, sorter.value);
      holder.replaceChildren(...matching.slice(0, limit).map((row) => row.node));
      follow(matching);
      const first = matching.length > limit ? `The first ${number(limit)} are shown.` : "";
      count.textContent = `${number(matching.length)} of ${number(rows.length)} ${listing.dataset.listing} match. ${first}`;
      more.hidden = matching.length <= limit;
      const order = sorter?.value || usual;
      for (const heading of headings) {
        const isSorted = heading.dataset.sort.replace("-", "") === order.replace("-", "");
        heading.ariaSort = isSorted ? (order.startsWith("-") ? "descending" : "ascending") : null;
      }
    }

    function change() {
      limit = PAGE;
      show();
      const chosen = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
      history.replaceState(null, "", Object.assign(new URL(location), { search: chosen }));
    }

    for (const heading of headings) {
      const button = Object.assign(document.createElement("button"), { textContent: heading.textContent });
      heading.replaceChildren(button);
      button.addEventListener("click", () => {
        const first = heading.dataset.sort;
        const reverse = first.startsWith("-") ? first.slice(1) : `-${first}`;
        const order = (sorter.value || usual) === first ? reverse : first;
        sorter.value = order === usual ? "" : order;
        change();
      });
    }
    for (const [name, value] of new URLSearchParams(location.search)) {
      const control = form.elements.namedItem(name);
      if (control) control.value = value;
      // An old link's branch may have gone, and must not show the totals of every other.
      if (control?.options && control !== sorter && control.value !== value) control.add(new Option(value, value, false, true));
    }
    form.addEventListener("input", change);
    form.addEventListener("submit", (event) => event.preventDefault());
    more.addEventListener("click", () => {
      limit += 4 * PAGE;
      show();
    });
    show();
    listing.classList.add("rb-mounted");
  }

  document.querySelectorAll("[data-listing]").forEach(mount);
})();
