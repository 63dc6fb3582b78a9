// Steps through the owner's turns and the failures of a long transcript.
(() => {
  const bar = document.querySelector(".rb-jumps");
  if (!bar) return;
  const lists = [...bar.querySelectorAll("details")];
  const shut = (except) => lists.forEach((list) => (list.open &&= list === except));

  // What is folded away stands where its outermost fold does.
  function topOf(node) {
    let shown = node;
    for (let fold = node; (fold = fold.parentElement.closest("details")); ) {
      if (!fold.open) shown = fold;
    }
    return shown.getBoundingClientRect().top;
  }

  // From the last jump while that is in sight, and otherwise from where the reader has scrolled to.
  function neighbour(stops, isForward) {
    const edge = bar.getBoundingClientRect().bottom;
    const last = document.querySelector(".rb-target");
    const isInSight = last && topOf(last) >= edge - 1 && topOf(last) < innerHeight;
    const follows = (stop) =>
      isInSight ? last.compareDocumentPosition(stop) & Node.DOCUMENT_POSITION_FOLLOWING : topOf(stop) >= edge;
    return isForward ? stops.find(follows) : stops.findLast((stop) => !follows(stop) && !(isInSight && stop === last));
  }

  const actions = new Map();
  for (const group of bar.children) {
    const stops = [...group.querySelectorAll("a")].map((link) => document.getElementById(link.hash.slice(1)));
    ["Previous", "Next"].forEach((direction, isForward) => {
      const [name, key] = [`${direction} ${group.dataset.noun}`, group.dataset.keys[isForward]];
      const button = document.createElement("button");
      Object.assign(button, { type: "button", className: "rb-button", textContent: "↑↓"[isForward] });
      Object.assign(button, { ariaLabel: name, title: `${name} (${key})` });
      button.addEventListener("click", () => {
        const stop = neighbour(stops, isForward);
        if (!stop) return;
        // Stepping leaves no trail for the Back button to retrace.
        history.replaceState(null, "", `#${stop.id}`);
        dispatchEvent(new HashChangeEvent("hashchange"));
      });
      actions.set(key, button);
      group.append(button);
    });
    addEventListener("hashchange", () => {
      const n = stops.findIndex((stop) => `#${stop.id}` === location.hash) + 1;
      group.querySelector("summary span").textContent = n ? `${n}/${stops.length}` : stops.length;
    });
  }

  addEventListener("click", ({ target }) => shut(target.closest(".rb-jumps summary")?.parentElement));
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select")) return;
    if (event.key === "Escape") shut();
    actions.get(event.key)?.click();
  });
})();
