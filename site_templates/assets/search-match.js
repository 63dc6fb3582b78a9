// What a query means, and where it matches in a text. Words are cut as in site/search/postings.py.
window.reflectSearch = (() => {
  const UNSPACED = String.raw`\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\u{20000}-\u{3ffff}`;
  const WORD = new RegExp(String.raw`(?:[a-zA-Z0-9]|(?![\0-\x7f${UNSPACED}])[\p{L}\p{N}])+|[\p{L}\p{N}]`, "gu");
  const TERM = /["“]([^"“”]*)(["”]\*?)?|[^\s"“”]+/g;
  const PLAIN = { æ: "ae", đ: "d", ı: "i", ł: "l", ø: "o", œ: "oe", ß: "ss", ς: "σ" };
  const PREFIX_FROM = 4; // letters, so that "lock" finds "locking" but "the" does not find "then"

  function folded(word) {
    if (!/[^ -~]/.test(word)) return word.toLowerCase();
    return word.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFC").toLowerCase().replace(/[^ -~]/g, (letter) => PLAIN[letter] ?? letter);
  }

  // A term is words that must be side by side: a quotation, `file-name.py`, or a run of Chinese.
  // In a loose query each word stands alone, and a quarter of them may be missing.
  function queryOf(typed, isLoose = false) {
    const text = typed.normalize("NFC");
    const words = [];
    let terms = 0;
    for (const { 0: term, 1: quoted, 2: closed, index } of text.matchAll(TERM)) {
      const own = (term.match(WORD) ?? []).map(folded);
      const isBeingTyped = !closed && index + term.length === text.length && /[\p{L}\p{N}]$/u.test(term);
      own.forEach((word, at) => {
        const isLast = at === own.length - 1;
        const isOpen = term.endsWith("*") || isBeingTyped || (quoted === undefined && word.length >= PREFIX_FROM);
        const ends = isLoose ? 1 : isLast ? own.length : 0; // the length of the term that ends here
        words.push({ word, isPrefix: isLast && isOpen, ends });
        terms += ends > 0;
      });
    }
    const byInitial = new Map();
    words.forEach(({ word }, at) => byInitial.set(word[0], [...(byInitial.get(word[0]) ?? []), at]));
    const weight = words.reduce((sum, { word }) => sum + (word.length > 1 ? 1 : 0.5), 0); // 知识 is one word
    const needs = (count) => (isLoose ? Math.max(1, count - Math.floor(weight / 4)) : count);
    return { typed, words, terms, byInitial, needs, isLoose };
  }

  // `found` is the terms that are there, and `spans` is where. `run` is the most of the query's
  // words that stand in order, at `best`. If that is all of them, only such places are spans.
  function matchIn(text, query) {
    const [found, spans, wholes, starts] = [new Set(), [], [], []];
    let [before, run, best, isExact] = [null, 0, null, false];
    for (const { 0: written, index } of text.matchAll(WORD)) {
      const word = folded(written);
      const last = (count) => [starts.at(-count), index + written.length];
      let runs = null;
      starts.push(index);
      for (const at of query.byInitial.get(word[0]) ?? []) {
        const asked = query.words[at];
        if (asked.isPrefix ? !word.startsWith(asked.word) : word !== asked.word) continue;
        const length = 1 + (before?.get(at - 1) ?? 0);
        (runs ??= new Map()).set(at, length);
        if (length === query.words.length) wholes.push(last(length));
        if (!asked.ends || length < asked.ends) continue;
        found.add(at);
        spans.push(last(asked.ends));
        if (length > run || (length === run && !isExact && word === asked.word)) {
          [run, best, isExact] = [length, last(length), word === asked.word];
        }
      }
      before = runs;
    }
    return { found, run, best, isExact, length: starts.length, spans: merged(wholes.length ? wholes : spans) };
  }

  function merged(spans) {
    const apart = [];
    for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
      if (start <= apart.at(-1)?.[1]) apart.at(-1)[1] = Math.max(end, apart.at(-1)[1]);
      else apart.push([start, end]);
    }
    return apart;
  }

  return { queryOf, matchIn, root: new URL("..", document.currentScript.src) };
})();
