// Ticking and rewording proposals. The page only ever composes a command for the reader to paste.
(() => {
  const tray = document.querySelector(".rb-ticked");
  if (!tray) return;
  const answers = [...document.querySelectorAll(".rb-answer")];
  const box = (answer, value) => answer.querySelector(`input[value=${value}]`);
  const claimOf = (answer) => answer.closest("[data-claim]").dataset.claim;

  // As site/commands.py does. A leading space keeps a first "-" from being read as an option.
  const quoted = (text) => `'${text.replace(/^-/, " -").replaceAll("'", `'"'"'`)}'`.replace(/\\(?=['\\])/g, "'\\\\'");

  function newWords(answer) {
    const words = box(answer, "reword")?.checked && answer.querySelector("textarea").value.replace(/[\s\p{Cc}]+/gu, " ").trim();
    return words && words !== claimOf(answer) ? words : "";
  }

  function applying(approved, rejected) {
    const ids = (list) => list.map((answer) => answer.dataset.candidate);
    const reworded = approved.filter(newWords).map((answer) => `--reword ${answer.dataset.candidate} ${quoted(newWords(answer))}`);
    return ["reflect-build apply", ...ids(approved), ...(rejected.length ? ["strike", ...ids(rejected)] : []), ...reworded].join(" ");
  }

  const rewording = (answer) => `reflect-build reword ${answer.dataset.candidate} ${quoted(newWords(answer) || claimOf(answer))}`;

  function setAction(input, action) {
    if (input) input.parentElement.nextElementSibling.querySelector("code").firstChild.data = action;
  }

  function showTicked() {
    const [approved, rejected] = ["approve", "strike"].map((value) => answers.filter((answer) => box(answer, value)?.checked));
    const decided = [...approved, ...rejected];
    const reworded = answers.filter((answer) => newWords(answer) && !decided.includes(answer));
    const actions = [...reworded.map(rewording), ...(decided.length ? [applying(approved, rejected)] : [])];
    tray.hidden = !actions.length;
    const code = Object.assign(document.createElement("code"), { tabIndex: 0 });
    for (const [n, action] of actions.entries()) {
      code.append(n ? ` && ${action}` : action, Object.assign(document.createElement("span"), { textContent: tray.dataset.options }));
    }
    const command = Object.assign(document.createElement("span"), { className: "rb-command" });
    command.append(code, Object.assign(document.createElement("button"), { type: "button", className: "rb-button", textContent: "Copy" }));
    const counts = Object.entries({ approve: approved, reject: rejected, reword: reworded }).filter(([, list]) => list.length);
    tray.replaceChildren(counts.map(([verb, list]) => `${list.length} to ${verb}`).join(", "), command);
  }

  for (const answer of answers) {
    const editor = Object.assign(document.createElement("textarea"), { value: claimOf(answer), hidden: true, ariaLabel: "Your wording" });
    answer.append(editor);
    answer.addEventListener("input", ({ target }) => {
      const opposite = target !== editor && { approve: "strike", strike: "approve" }[target.value];
      if (opposite && box(answer, opposite)) box(answer, opposite).checked = false;
      editor.hidden = !box(answer, "reword")?.checked;
      if (target === box(answer, "reword")) editor.focus();
      setAction(box(answer, "approve"), applying([answer], []));
      setAction(box(answer, "reword"), rewording(answer));
      showTicked();
    });
  }
})();
