// The folder tree beside a wiki page. Its list is loaded, and a folder is drawn, only when opened.
(() => {
  const tree = document.querySelector("details.rb-tree");
  if (!tree) return;
  const AT_ONCE = 200;
  const { list, page: here } = tree.dataset;
  const top = "../".repeat(here.split("/").length - 1);
  const compare = new Intl.Collator(undefined, { numeric: true }).compare;
  const make = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };

  function entriesOf(prefix, paths) {
    const folders = new Map();
    const pages = [];
    for (const path of paths) {
      const end = path.indexOf("/", prefix.length);
      if (end < 0) {
        pages.push({ path, name: wikiPages[path] });
        continue;
      }
      const name = path.slice(prefix.length, end);
      if (!folders.has(name)) folders.set(name, { path: `${prefix}${name}/`, name, paths: [] });
      folders.get(name).paths.push(path);
    }
    const byName = (a, b) => compare(a.name, b.name);
    return [...[...folders.values()].sort(byName), ...pages.sort(byName)];
  }

  function row({ path, name, paths }) {
    if (!paths) {
      const href = `./${top}${path.split("/").map(encodeURIComponent).join("/")}`;
      return make("li", {}, make("a", { href, title: name, ariaCurrent: path === here ? "page" : null }, name));
    }
    const count = make("span", {}, paths.length.toLocaleString("en-GB"));
    const fold = make("details", { className: "rb-plain" }, make("summary", {}, `${name} `, count));
    const fill = () => fold.children.length === 1 && fold.append(listOf(path, paths));
    fold.addEventListener("toggle", fill);
    if ((fold.open = here.startsWith(path))) fill();
    return make("li", {}, fold);
  }

  // Of a long folder, the part around this page.
  function listOf(prefix, paths) {
    const entries = entriesOf(prefix, paths);
    const rows = (from, to) => entries.slice(from, to).map(row);
    function more(from, to, isBefore) {
      if (from >= to) return [];
      const button = make("button", { type: "button" }, `${(to - from).toLocaleString("en-GB")} more`);
      const item = make("li", {}, button);
      const cut = isBefore ? Math.max(from, to - AT_ONCE) : Math.min(to, from + AT_ONCE);
      button.addEventListener("click", () => {
        const added = isBefore ? rows(cut, to) : rows(from, cut);
        item.replaceWith(...(isBefore ? [...more(from, cut, true), ...added] : [...added, ...more(cut, to, false)]));
        added.at(isBefore ? -1 : 0).querySelector("a, summary").focus();
      });
      return [item];
    }
    const at = entries.findIndex(({ path, paths }) => (paths ? here.startsWith(path) : path === here));
    const first = Math.max(0, Math.min(at - AT_ONCE / 2, entries.length - AT_ONCE));
    const end = first + AT_ONCE;
    return make("ul", {}, ...more(0, first, true), ...rows(first, end), ...more(end, entries.length, false));
  }

  function draw() {
    const panel = tree.querySelector("nav");
    panel.append(listOf("", Object.keys(wikiPages)));
    const current = panel.querySelector("[aria-current]");
    if (current) panel.scrollTop = current.offsetTop - panel.clientHeight / 2;
  }

  tree.addEventListener("toggle", () => document.head.append(make("script", { src: list, onload: draw })), { once: true });
  tree.hidden = false;
  const isWide = matchMedia("(min-width: 76.25em)");
  isWide.addEventListener("change", () => (tree.open = isWide.matches));
  tree.open = isWide.matches;

  const contents = document.querySelector("details.rb-jump");
  contents?.addEventListener("click", ({ target }) => target.closest("a") && (contents.open = false));
})();
