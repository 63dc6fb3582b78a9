(() => {
  function element(tag, className, text) {
    return Object.assign(document.createElement(tag), { className, textContent: text });
  }

  function button(text, action) {
    const made = Object.assign(element("button", "rb-button", text), { type: "button" });
    made.addEventListener("click", () => action(made));
    return made;
  }

  function addressed() {
    let id = location.hash.slice(1);
    try {
      id = decodeURIComponent(id);
    } catch {
      // A stray % is part of the name.
    }
    const [, file, line] = /^(f\w{6}-|)L(\d+)$/.exec(id) ?? [];
    if (!line || document.getElementById(id)) return document.getElementById(id);
    // A line that has no event of its own leads to the next one that has.
    const start = `${file}L`;
    const lines = [...document.querySelectorAll(`[id^="${start}"]`)];
    return lines.find((node) => Number(node.id.slice(start.length)) >= Number(line));
  }

  // A link to a turn may point inside folded calls or sub-agents: unfold them, then go there.
  function reveal() {
    document.querySelector(".rb-target")?.classList.remove("rb-target");
    const target = addressed();
    if (!target) return;
    const event = target.matches("[data-alias]") ? target.querySelector(".rb-event") : target.closest(".rb-event");
    for (let node = event ?? target; node; node = node.parentElement) {
      if (node.tagName === "DETAILS") node.open = true;
    }
    event?.querySelectorAll("details").forEach((fold) => (fold.open = true));
    event?.classList.add("rb-target");
    (event ?? target).scrollIntoView();
  }

  addEventListener("hashchange", reveal);
  addEventListener("load", reveal);

  for (const command of document.querySelectorAll(".rb-command")) {
    command.append(Object.assign(element("button", "rb-button", "Copy"), { type: "button" }));
  }

  // On the document, as cards.js makes commands later.
  document.addEventListener("click", async ({ target }) => {
    if (!target.matches(".rb-command > button")) return;
    const code = target.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      target.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      target.textContent = "Selected";
    }
    setTimeout(() => (target.textContent = "Copy"), 1500);
  });

  // A term in a link or a fold's summary already does something, and is left to the page's key.
  for (const term of document.querySelectorAll("[data-term]:not(a *, summary *)")) {
    Object.assign(term, { tabIndex: 0, role: "button" });
  }

  function explain({ target }) {
    document.querySelector(".rb-meaning")?.remove();
    if (!target.matches("[data-term][role]")) return;
    const meaning = document.querySelector(`[data-means="${CSS.escape(target.dataset.term)}"] dd`);
    const tip = Object.assign(element("div", "rb-meaning", meaning.textContent), { role: "status" });
    document.body.append(tip);
    const { left, bottom } = target.getBoundingClientRect();
    tip.style.left = `${scrollX + Math.min(left, document.documentElement.clientWidth - tip.offsetWidth - 16)}px`;
    tip.style.top = `${scrollY + bottom + 6}px`;
  }

  document.addEventListener("click", explain);
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter") explain(event);
    if (event.key === "Escape") document.querySelector(".rb-meaning")?.remove();
  });

  document.querySelector("[data-unfolds]")?.append(
    button("Unfold all", (toggle) => {
      const open = toggle.textContent === "Unfold all";
      document.querySelectorAll("article details:not(nav *)").forEach((fold) => (fold.open = open));
      toggle.textContent = open ? "Fold all" : "Unfold all";
    }),
  );
})();
