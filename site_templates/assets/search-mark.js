// A result's address holds its query. Mark that in the page, unfold what hides it, and go there.
(() => {
  const { queryOf, matchIn } = reflectSearch;
  const INLINE = /^(a|abbr|b|bdi|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|q|s|samp|span|strong|tt|u|var|wbr)$/; // as in documents.py
  const UNSEARCHED = "svg, form, nav, button, [data-unsearched], .rb-where, .rb-rest > summary";
  const MOST_MARKS = 500;

  // The text as the index has it, and where in that each text node starts.
  function textOf(scope) {
    const nodes = [];
    let text = "";
    (function walk(node) {
      if (node.nodeType === Node.TEXT_NODE) {
        nodes.push({ node, start: text.length, end: (text += node.data).length });
      } else if (node.nodeType === Node.ELEMENT_NODE) {
        const gap = INLINE.test(node.localName) ? "" : " ";
        text += gap;
        if (!node.matches(UNSEARCHED)) node.childNodes.forEach(walk);
        text += gap;
      }
    })(scope);
    return { text, nodes };
  }

  // From the end, so that splitting a node moves no earlier place in it.
  function marked(nodes, [start, end]) {
    const inside = nodes.filter((each) => each.start < end && start < each.end && each.node.data.trim());
    return inside.map(({ node, start: first }) => {
      const range = new Range();
      range.setStart(node, Math.max(start - first, 0));
      range.setEnd(node, Math.min(end - first, node.length));
      // Formulas are drawn by their own elements, among which a mark has no place.
      if (!(node.parentElement instanceof HTMLElement)) return node.parentElement;
      const mark = Object.assign(document.createElement("mark"), { className: "rb-match" });
      range.surroundContents(mark);
      return mark;
    });
  }

  function addressed() {
    try {
      return document.getElementById(decodeURIComponent(location.hash.slice(1)));
    } catch {
      return null; // a stray %
    }
  }

  function matchFrom(target, scope, query) {
    const { text, nodes } = textOf(scope);
    const isFromTarget = ({ node }) => target.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
    const from = (target && nodes.find(isFromTarget)?.start) ?? 0;
    const match = matchIn(text.slice(from), query);
    const isThere = match.found.size >= (scope.matches("article") ? 1 : query.needs(query.terms));
    return isThere ? { ...match, nodes, from } : null;
  }

  function showMatch() {
    const [typed, article] = [new URLSearchParams(location.search).get("mark"), document.querySelector("article")];
    if (!typed || !article) return;
    for (const mark of article.querySelectorAll("mark.rb-match")) mark.replaceWith(...mark.childNodes);
    const target = addressed();
    // The narrowest reading that matches. Several turns can share one line, and so one anchor.
    let found;
    for (const scope of [target?.closest(".rb-event"), article].filter(Boolean)) {
      for (const query of [queryOf(typed), queryOf(typed, true)]) found ??= matchFrom(target, scope, query);
    }
    if (!found) return;
    const { spans, best, nodes, from } = found;
    const chosen = spans.findIndex(([, end]) => end > best[0]);
    let first;
    for (const span of spans.slice(Math.max(0, chosen - MOST_MARKS), chosen + MOST_MARKS).reverse()) {
      const [mark] = marked(nodes, span.map((at) => at + from));
      if (span === spans[chosen]) first = mark;
    }
    for (let node = first; node; node = node.parentElement) {
      if (node.tagName === "DETAILS") node.open = true;
    }
    first?.scrollIntoView({ block: "center" });
  }

  // After the browser, and reflect.js, have gone to the anchor.
  reflectSearch.showMatch = () => requestAnimationFrame(showMatch);
  addEventListener("load", () => {
    if (performance.getEntriesByType("navigation")[0]?.type !== "back_forward") reflectSearch.showMatch();
  });
})();
