// A link to a turn may point inside folded calls or sub-agents: unfold them, then go there.
function unfoldTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (!target) return;
  for (let node = target; node; node = node.parentElement) {
    if (node.tagName === "DETAILS") node.open = true;
  }
  target.scrollIntoView();
}

addEventListener("hashchange", unfoldTarget);
addEventListener("load", unfoldTarget);
