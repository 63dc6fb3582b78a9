// A result's address holds its query. Mark that in the page, unfold what hides it, and go there.
(() => {
  const { queryOf, matchIn } = reflectSearch;
  const INLINE = /^(a|abbr|b|code|del|em|i|ins|kbd|mark|q|s|span|strong|u|wbr)$/; // as in documents.py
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

  function showMatch() {
    const [typed, article] = [new URLSearchParams(location.search).get("mark"), document.querySelector("article")];
    if (!typed || !article) return;
    for (const mark of article.querySelectorAll("mark.rb-match")) mark.replaceWith(...mark.childNodes);
    const target = addressed();
    const { text, nodes } = textOf(target?.closest(".rb-event") ?? article);
    const isFromTarget = ({ node }) => target.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
    const from = (target && nodes.find(isFromTarget)?.start) ?? 0;
    const tried = [queryOf(typed), queryOf(typed, true)].map((query) => matchIn(text.slice(from), query));
    const { spans, best } = tried.find((match) => match.best) ?? {};
    if (!best) return;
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
