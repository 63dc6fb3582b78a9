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
    const code = command.querySelector("code");
    command.append(
      button("Copy", async (copy) => {
        try {
          await navigator.clipboard.writeText(code.textContent);
          copy.textContent = "Copied";
        } catch {
          getSelection().selectAllChildren(code);
          copy.textContent = "Selected";
        }
        setTimeout(() => (copy.textContent = "Copy"), 1500);
      }),
    );
  }

  document.querySelector("[data-unfolds]")?.append(
    button("Unfold all", (toggle) => {
      const open = toggle.textContent === "Unfold all";
      document.querySelectorAll("article details:not(nav *)").forEach((fold) => (fold.open = open));
      toggle.textContent = open ? "Fold all" : "Unfold all";
    }),
  );
})();
