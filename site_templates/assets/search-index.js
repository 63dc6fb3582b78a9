// Answers a query from the files that site/search/index.py describes, loading only those it needs.
// The words' weights choose the likeliest documents, and their text then settles phrases and order.
(() => {
  const { matchIn, root } = reflectSearch;
  const PER_UNIT = 32;
  const IN_TITLE = [0, 3, 8, 14]; // nowhere, in a heading, in the title, in a short title
  const AS_PREFIX = 0.5;
  const PRIOR = { wiki: 1, turn: 0.9, other: 0.7, recap: 0.62, reply: 0.6 };
  const BATCH = 20;
  const MOST_READ_FOR_ORDER = 240; // documents, in the hope of one with the words side by side
  const loaded = new Map();

  function load(name) {
    if (!loaded.has(name)) {
      // Only the list changes under its name, so only it must not come from the browser's cache.
      const src = new URL(`search/${name}.js${name === "index" ? `?${Date.now()}` : ""}`, root);
      const script = Object.assign(document.createElement("script"), { src });
      const part = new Promise((resolve, reject) => {
        script.onload = script.onerror = () => {
          script.remove();
          if (script.holds !== undefined) return resolve(script.holds);
          loaded.clear(); // the site may have been rebuilt since the list was read
          reject(new Error(`search/${name}.js is missing or damaged`));
        };
      });
      loaded.set(name, part);
      document.head.append(script);
    }
    return loaded.get(name);
  }

  const shardOf = ({ word }, [name, shards]) => load(`${name}-${word.codePointAt(0) % shards}`);

  // For each unit of a segment that has the word, how much it matters there.
  async function weightsOf({ word, isPrefix }, segment) {
    const [, shard] = await shardOf({ word }, segment);
    const start = `\n${word}${isPrefix ? "" : "\t"}`;
    const weights = new Map();
    for (let at = shard.indexOf(start); at >= 0 && shard.startsWith(start, at); ) {
      const [tab, end] = [shard.indexOf("\t", at), shard.indexOf("\n", at + 1)];
      const share = tab - at - 1 === word.length ? 1 : AS_PREFIX;
      let posting = 0;
      for (const step of JSON.parse(shard.slice(tab, end))) {
        posting += step;
        const unit = Math.floor(posting / PER_UNIT);
        const weight = share * (1 + (posting & 7) + IN_TITLE[(posting >> 3) & 3]);
        if (!(weights.get(unit) > weight)) weights.set(unit, weight);
      }
      at = end;
    }
    return weights;
  }

  // The documents that have the words, likeliest first.
  async function candidatesFor(query) {
    const segments = await load("index");
    const words = [...new Map(query.words.map((each) => [`${each.word} ${each.isPrefix}`, each])).values()];
    const weights = await Promise.all(segments.map((segment) => Promise.all(words.map((word) => weightsOf(word, segment)))));
    const total = segments.reduce((sum, [, , units]) => sum + units, 0);
    const rarity = words.map((_, at) => {
      const holders = weights.reduce((sum, own) => sum + own[at].size, 0);
      return Math.log(1 + (total - holders + 0.5) / (holders + 0.5));
    });
    const each = segments.map(async (segment, number) => {
      const [[blocks], [, , units]] = [await shardOf(words[0], segment), segment];
      const [scores, counts] = [new Float64Array(units), new Uint32Array(units)];
      weights[number].forEach((own, at) =>
        own.forEach((weight, unit) => {
          scores[unit] += rarity[at] * (4 + weight);
          counts[unit] += 1;
        }),
      );
      const kept = scores.map((score, unit) => (counts[unit] >= query.needs(words.length) ? score : 0));
      return kept.some(Boolean) ? documentsOf(blocks, kept) : [];
    });
    // Of equals, the newer session is first.
    return (await Promise.all(each)).flat().reverse().sort((a, b) => b.score - a.score);
  }

  function documentsOf(blocks, scores) {
    const found = [];
    let first = 0;
    for (const [block, documents] of blocks) {
      documents.forEach(([kind, count], number) => {
        const units = scores.subarray(first, (first += count));
        const score = PRIOR[kind] * units.reduce((a, b) => Math.max(a, b), 0);
        if (score) found.push({ block, number, kind, units, score });
      });
    }
    return found;
  }

  // The result, with its matching passages, best first. Null: a phrase is not there.
  async function read({ block, number, kind, units, score }, query) {
    const [path, , title, passages, time] = (await load(`text/${block}`))[number];
    const isSplit = kind === "turn" || kind === "reply";
    const needed = query.needs(query.terms);
    const inTitle = matchIn(isSplit ? "" : title, query);
    const places = passages
      .flatMap(([anchor, heading, body], at) => {
        if (isSplit && !units[at]) return [];
        const text = heading ? `${heading} · ${body}` : body;
        const match = matchIn(text, query);
        return match.found.size >= (isSplit ? needed : 1) ? [{ anchor, text, ...match }] : [];
      })
      .sort((a, b) => b.found.size - a.found.size || b.run - a.run || b.isExact - a.isExact);
    const matches = [inTitle, ...places];
    if (new Set(matches.flatMap(({ found }) => [...found])).size < needed) return null;
    const share = Math.max(...matches.map(({ run }) => run)) / query.words.length;
    const isWhole = share === 1;
    const isTitle = kind !== "recap" && inTitle.run === query.words.length && inTitle.run === inTitle.length && inTitle.isExact;
    const together = Math.max(...matches.map(({ found }) => found.size)) / query.terms;
    const rank = score * (1 + together + share + 3 * isWhole) * (isTitle ? 1.5 : 1);
    return { path, kind, title, time, inTitle, places, isWhole, rank, opening: passages[0]?.[2] ?? "" };
  }

  // `more(count)` gives the next results. `isWanted` stops the reading once the query has changed.
  async function search(query, kind, isWanted) {
    const waiting = (await candidatesFor(query)).filter((each) => !kind || each.kind === kind);
    const isCertain = !query.isLoose && query.terms === query.words.length;
    const ready = [];
    let [given, looked, hasWhole] = [0, 0, false];
    return {
      async more(count) {
        const isEnough = () => (looked < MOST_READ_FOR_ORDER ? hasWhole && ready.length >= count : ready.length >= (given ? count : 1));
        while (waiting.length && isWanted() && !isEnough()) {
          const results = await Promise.all(waiting.splice(0, BATCH).map((each) => read(each, query)));
          ready.push(...results.filter(Boolean));
          hasWhole ||= results.some((result) => result?.isWhole);
          looked += BATCH;
          await new Promise((resume) => setTimeout(resume)); // typing goes on meanwhile
        }
        const results = ready.sort((a, b) => b.rank - a.rank).splice(0, count);
        given += results.length;
        return {
          results,
          total: given + ready.length + (isCertain ? waiting.length : 0),
          isAll: isCertain || !waiting.length,
          hasMore: ready.length + waiting.length > 0,
        };
      },
    };
  }

  reflectSearch.search = search;
})();
