// Material's search box, with our results in it. All that comes from the index is set as text.
(() => {
  const { queryOf, search, showMatch, root } = reflectSearch;
  const box = document.querySelector(".md-search");
  if (!box) return;
  const toggle = document.getElementById("__search");
  const [input, scroller, status, list] = ["__input", "__scrollwrap", "-result__meta", "-result__list"].map((part) => box.querySelector(`.md-search${part}`));
  const KINDS = { "": "All", wiki: "Wiki", turn: "Your turns", recap: "Recaps", reply: "Replies", other: "Other" };
  const LABELS = { wiki: "Wiki", turn: "Your turn", recap: "Recap", reply: "Agent's reply", other: "Page" };
  const HINT = 'Type words, a "quoted phrase" or a prefix*';
  const [PAGE, BEFORE, AROUND, PAUSE_MS] = [20, 60, 220, 80];
  let [latest, timer, answered] = [null, 0, Promise.resolve()];

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function withMarks(text, spans, start = 0, end = text.length) {
    const parts = [];
    for (const [from, to] of spans.filter(([from, to]) => to > start && from < end)) {
      parts.push(text.slice(start, from), element("mark", {}, text.slice(Math.max(from, start), (start = Math.min(to, end)))));
    }
    return [...parts, text.slice(start, end)];
  }

  // Cut between words where there are any, and never inside a character.
  function context({ text, spans = [], best = [0, 0] }) {
    const edge = (at, direction) => {
      if (at <= 0 || at >= text.length) return at <= 0 ? 0 : text.length;
      const space = direction > 0 ? text.indexOf(" ", at) : text.lastIndexOf(" ", at);
      return space >= 0 && Math.abs(space - at) < 20 ? space : at - /[\udc00-\udfff]/.test(text[at]);
    };
    const start = edge(best[0] - BEFORE, 1);
    const end = edge(Math.max(start + AROUND, Math.min(best[1] + BEFORE, start + 2 * AROUND)), -1);
    return element("p", {}, start ? "…" : "", ...withMarks(text, spans, start, end), end < text.length ? "…" : "");
  }

  function link({ path }, anchor, query, ...children) {
    const address = new URL(path.split("/").map(encodeURIComponent).join("/"), root);
    address.search = new URLSearchParams({ mark: query.typed });
    address.hash = encodeURIComponent(anchor ?? "");
    return element("a", { className: "md-search-result__link", href: address }, ...children);
  }

  function item(result, query) {
    const [first, ...others] = result.places;
    const where = result.kind === "wiki" ? result.path.split("/").slice(1, -1).join("/") : result.time && new Date(result.time * 1000).toLocaleDateString(undefined, { dateStyle: "medium" });
    const title = element("strong", {}, ...withMarks(result.title, result.inTitle.spans));
    const about = element("small", {}, [LABELS[result.kind], where].filter(Boolean).join(" · "));
    const made = element("li", { className: "md-search-result__item" }, link(result, first?.anchor, query, title, about, context(first ?? { text: result.opening })));
    const rest = others.filter(({ found }) => found.size === first.found.size);
    if (rest.length) {
      const fold = element("details", {}, element("summary", {}, `${rest.length.toLocaleString()} more on this page`));
      fold.addEventListener("toggle", () => fold.append(...rest.map((place) => link(result, place.anchor, query, context(place)))), { once: true });
      made.append(fold);
    }
    return made;
  }

  const filters = element("div", { className: "rb-kinds", role: "radiogroup", ariaLabel: "Kind of result" });
  for (const [value, label] of Object.entries(KINDS)) {
    filters.append(element("label", {}, element("input", { type: "radio", name: "rb-kind", value, checked: !value }), label));
  }
  const more = element("button", { className: "rb-more", type: "button", hidden: true }, "More results");
  status.before(filters);
  list.after(more);
  Object.assign(status, { role: "status", textContent: HINT });
  scroller.tabIndex = -1;

  function show({ results, total, isAll, hasMore }, query) {
    const kind = filters.querySelector(":checked").value;
    const count = `${isAll ? "" : "At least "}${total.toLocaleString()} result${total === 1 ? "" : "s"}`;
    const none = `No results${kind ? ` in ${KINDS[kind]}` : ""}`;
    status.textContent = !total ? none : query.isLoose ? `No exact match. ${count} with most of these words` : count;
    list.append(...results.map((result) => item(result, query)));
    more.hidden = !hasMore;
  }

  async function answer(isWanted) {
    const [typed, kind] = [input.value, filters.querySelector(":checked").value];
    const ask = async (query) => {
      const pages = await search(query, kind, isWanted);
      return { query, pages, first: await pages.more(PAGE) };
    };
    const exact = queryOf(typed);
    let found = exact.terms ? await ask(exact) : null;
    if (found?.first.total === 0 && exact.words.length > 1 && !/["“]/.test(typed)) found = await ask(queryOf(typed, true));
    if (!isWanted()) return;
    list.replaceChildren();
    scroller.scrollTop = 0;
    [status.textContent, more.hidden] = [HINT, true];
    if (!found) return;
    show(found.first, found.query);
    more.onclick = async () => {
      const [shown, next] = [list.children.length, await found.pages.more(PAGE).catch(refresh)];
      if (!isWanted()) return;
      show(next, found.query);
      list.children[shown]?.querySelector("a").focus();
    };
  }

  function refresh() {
    clearTimeout(timer);
    const [run, isWanted] = [(latest = {}), () => latest === run];
    [timer, list.ariaBusy] = [0, true];
    if (input.value && !list.children.length) status.textContent = "Searching…";
    answered = answer(isWanted)
      .catch(() => answer(isWanted)) // with the new list of segments, if the site was rebuilt
      .catch((error) => {
        if (!isWanted()) return;
        list.replaceChildren();
        [status.textContent, more.hidden] = [`Cannot search: ${error.message}. Build the site again.`, true];
      })
      .finally(() => isWanted() && (list.ariaBusy = false));
  }

  function refreshSoon() {
    clearTimeout(timer);
    [latest, timer, list.ariaBusy] = [null, setTimeout(refresh, PAUSE_MS), true];
  }

  const setOpen = (isOpen) => toggle.checked !== isOpen && toggle.click();
  toggle.addEventListener("change", () => (toggle.checked ? input.focus() : box.contains(document.activeElement) && document.activeElement.blur()));
  input.addEventListener("focus", () => {
    setOpen(true);
    if (input.value && !latest && !timer) refresh();
  });
  input.addEventListener("input", () => (setOpen(true), refreshSoon()));
  filters.addEventListener("change", refresh);
  input.form.addEventListener("reset", () => (input.focus(), refreshSoon()));
  input.form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (timer) refresh();
    await answered;
    list.querySelector("a")?.click();
  });
  addEventListener("focusin", ({ target }) => box.contains(target) || target === toggle || setOpen(false));

  // A result on this very page may load nothing.
  list.addEventListener("click", (event) => {
    const address = event.target.closest("a");
    if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
    setOpen(false);
    if (address.pathname === location.pathname && address.search === location.search) setTimeout(showMatch, 50);
  });

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!toggle.checked) {
      if (!["/", "s", "f"].includes(event.key) || event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select")) return;
      setOpen(true);
      input.select();
    } else if (event.key === "Escape") {
      setOpen(false);
    } else if (step) {
      const stops = [input, ...list.querySelectorAll("li > a, summary, [open] > a"), ...(more.hidden ? [] : [more])];
      stops[Math.max(0, stops.indexOf(document.activeElement)) + step]?.focus();
    } else {
      if (/^(\S|Backspace)$/u.test(event.key)) input.focus();
      return;
    }
    event.preventDefault();
  });

  // On the page that a result opened, the box still holds its query.
  input.value = new URLSearchParams(location.search).get("mark") ?? "";
})();
