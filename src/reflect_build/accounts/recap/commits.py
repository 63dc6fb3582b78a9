"""A session's commits as they ended, found by replaying its git commands on what they printed."""

import re
from dataclasses import dataclass

from msgspec import Struct

from reflect_build.accounts.calls import LOOKING, steps_of
from reflect_build.accounts.recap.calls import Made, calls_in_order, is_a_poll
from reflect_build.accounts.recap.git_steps import GitStep, git_steps
from reflect_build.records.session import Session
from reflect_build.text.patterns.lazy import regex

_PRINTED = regex(r"(?m)^\[([^\]\n]+?)(?: \(root-commit\))? ([0-9a-f]{7,40})\] (.+)$")
_LOGGED = regex(r"(?m)^[*| ]*([0-9a-f]{7,40}) (?:\((?:HEAD|origin/|tag: )[^)\n]*\) )?(.+)$")
_NOTHING_STAGED = regex(r"nothing (?:added )?to commit|no changes added to commit")
_REFUSED = regex(
    r"(?im)^(?:fatal|error):|\[FAILED\]|Aborting commit|paths are ignored|\.Failed$"
    r"|(?:hook|commit|husky)\b.*\b(?:failed|exited)|^Command running in background"
)
_CHANGED = regex(r"(?m)^ ?\d+ files? changed|^ ?(?:create|delete) mode \d")
_PUSH_FAILED = regex(r"failed to push|has no upstream branch|Could not read from remote")
_STOPPED_AT = regex(r"(?:Stopped at|\bedit) ([0-9a-f]{7,40})")
_BACK = regex(r"(?:HEAD|@)((?:~\d*|\^)+)")
_HASH = regex(r"[0-9a-f]{7,40}")
_SCRATCH = regex(r"(?i)(?:/private)?/(?:tmp|var/folders)/|\$\{?\w*(?:tmp|temp)")
_DETACHED = "detached HEAD"
_UNSPELT = "(a commit whose message is not in its command)"


class Commit(Struct, frozen=True):
    hash: str  # empty if none was printed, or a rebase has changed it since
    subject: str
    path: str
    line: int


@dataclass(eq=False)
class _Entry:
    hash: str
    subject: str
    made: Made
    folder: str
    branch: str  # empty until something names it
    is_proven: bool
    replaces: "_Entry | None" = None  # once it is proven
    before_rebase: str = ""  # its hash then
    is_pushed: bool = False
    is_shared: bool = False  # another branch has it too, so a reset does not lose it


def commits_of(session: Session) -> tuple[Commit, ...]:
    replay = _Replay(session.project or ".")
    for made in calls_in_order(session):
        if made.call.outcome in ("ok", "failed", "interrupted"):
            replay.take(made)
    return tuple(
        Commit(each.hash, each.subject or _UNSPELT, each.made.path, each.made.call.line)
        for each in replay.entries
        if each.is_proven
    )


class _Replay:
    def __init__(self, project: str) -> None:
        self.entries: list[_Entry] = []
        self._project = project
        self._branches: dict[str, str] = {}  # what each folder has checked out
        self._seen: set[str] = set()  # short hashes, of which none can be a later commit's
        self._stopped_at = ""  # the commit that a rebase is editing
        self._unproven: _Entry | None = None
        self._lost: list[_Entry] = []  # to the last reset

    def take(self, made: Made) -> None:
        call, output = made.call, made.output
        if is_a_poll(call):
            self._collect(output)
        elif call.action == "shell" and ("git" in call.target or "commit" in call.target):
            steps = list(git_steps(call, self._project))
            ours = [step for step in steps if not self._is_scratch(step)]
            if ours == steps or (ours and all(s in ours for s in steps if s.name == "commit")):
                self._run(ours, made)
                self._read_log(made)

    def _is_scratch(self, step: GitStep) -> bool:
        return bool(_SCRATCH.match(step.folder)) and not step.folder.startswith(self._project)

    def _run(self, steps: list[GitStep], made: Made) -> None:
        printed = list(_PRINTED.finditer(made.output))
        worked = made.call.outcome == "ok" and not re.search(r"(?m)^(?:fatal|error):", made.output)
        for step in steps:
            if step.name == "commit" and not step.has("--dry-run", "--help"):
                self._commit(step, made, printed)
            elif step.name in ("rebase", "pull"):
                self._rebase(step, made)
            elif step.name == "reset" and (worked or "HEAD is now at" in made.output):
                self._reset(step)
            elif step.name in ("checkout", "switch", "branch", "push") and worked:
                self._move(step, made.output)
        names = {step.name for step in steps}
        # A script or a cherry-pick commits too, but a file that is shown may quote anything.
        is_scripted = "commit" in made.call.target and not any(
            step[0] in LOOKING for step in steps_of(made.call.target)[:1]
        )
        for match in printed:
            if names & {"rebase", "cherry-pick"} and (twin := self._called(match[3])):
                twin.hash = match[2]
            elif "rebase" not in names and (is_scripted or names & {"cherry-pick", "revert"}):
                folder = steps[-1].folder if steps else self._project
                self._prove(self._add(match[3], made, folder), match)

    def _commit(self, step: GitStep, made: Made, printed: list[re.Match[str]]) -> None:
        match = next((m for m in printed if m[3].startswith(step.subject)), None)
        if len(printed) == made.call.target.count("git commit") == 1:  # a hook may reword it
            match = printed[0]
        subject = match[3] if match else step.subject
        branch = match[1] if match else self._branches.get(step.folder, "")
        amended = self._amended(step.folder, branch, subject) if step.has("--amend") else None
        if not step.has("--fixup", "-C", "-c", "-F", "-m") and amended:
            subject = subject or amended.subject
        entry = self._add(subject, made, step.folder)
        entry.replaces = amended
        if match:
            printed.remove(match)
        if match or _went_through(step, made):
            self._prove(entry, match)
        else:
            self._unproven = entry

    def _add(self, subject: str, made: Made, folder: str) -> _Entry:
        entry = _Entry("", subject.strip(), made, folder, self._branches.get(folder, ""), False)
        # An earlier attempt that showed no sign of working did not work.
        if (tried := self._unproven) and not tried.is_proven and tried.subject == entry.subject:
            self.entries = [each for each in self.entries if each is not tried]
        self.entries.append(entry)
        return entry

    def _prove(self, entry: _Entry, printed: re.Match[str] | None = None) -> None:
        entry.is_proven = True
        if printed:
            entry.hash, entry.subject = printed[2], printed[3].strip()
            self._seen.add(entry.hash[:7])
            if printed[1] != _DETACHED:
                for each in self._on_branch(entry.folder) if not entry.branch else ():
                    each.branch = printed[1]
                entry.branch = self._branches[entry.folder] = printed[1]
        if (old := entry.replaces) and old in self.entries:
            self.entries.remove(entry)
            self.entries[self.entries.index(old)] = entry
            entry.branch = old.branch or entry.branch

    def _amended(self, folder: str, branch: str, subject: str) -> _Entry | None:
        proven = [each for each in self.entries if each.is_proven]
        if branch == _DETACHED or self._stopped_at:
            edited = (e for e in proven if e.hash and e.hash[:7] == self._stopped_at[:7])
            return next(edited, None) or self._called(subject)
        named = [each for each in proven if branch and each.branch == branch]
        here = [each for each in named if each.folder == folder] or named or self._on_branch(folder)
        return here[-1] if here else self._called(subject)

    def _rebase(self, step: GitStep, made: Made) -> None:
        stopped = _STOPPED_AT.search(made.output) or _STOPPED_AT.search(made.call.target)
        is_done = "Successfully rebased" in made.output
        self._stopped_at = stopped[1] if stopped and not (is_done or step.has("--abort")) else ""
        if not is_done:
            return
        if named := re.search(r"updated refs/heads/(\S+)\.", made.output):
            self._branches[step.folder] = named[1]
        for each in self.entries[:]:
            if each.folder == step.folder and each.branch in ("", self._branches.get(step.folder)):
                each.hash, each.before_rebase = "", each.hash or each.before_rebase
                if step.has("--autosquash") and each.subject.startswith(("fixup! ", "squash! ")):
                    self.entries.remove(each)

    def _reset(self, step: GitStep) -> None:
        if len(step.operands) != 1 or step.has("--", "-p"):
            return
        target = step.operands[0]
        if target == "ORIG_HEAD" or target[:7] in {each.hash[:7] for each in self._lost}:
            self.entries += self._lost
            self._lost = []
        ours = self._on_branch(step.folder)
        kept = [n for n, each in enumerate(ours) if each.hash and each.hash[:7] == target[:7]]
        if back := _BACK.fullmatch(target):
            count = sum(int(n or 1) for n in re.findall(r"[~^](\d*)", back[1]))
            lost = ours[max(0, len(ours) - count) :]
        elif kept:
            lost = ours[kept[0] + 1 :]
        elif _HASH.fullmatch(target):
            lost = ours if all(each.hash for each in ours) else []
        elif step.has("--soft", "--mixed", "--hard") and not re.search(r"HEAD|@\{\d", target):
            is_upstream = "@{u" in target or target.partition("/")[2] in {e.branch for e in ours}
            lost = [e for e in ours if not (e.is_pushed and (is_upstream or step.has("--hard")))]
        else:
            return
        self._lost = [each for each in lost if not each.is_shared]
        self.entries = [each for each in self.entries if each not in self._lost]

    def _move(self, step: GitStep, output: str) -> None:
        ours, names = self._on_branch(step.folder), step.operands
        is_new = step.has("-b", "-B", "-c", "-C")
        is_known = {*names} <= {"main", "master", *(each.branch for each in self.entries)}
        is_a_branch = is_new or step.name == "switch" or (is_known and not step.has("--"))
        if step.name == "push":
            for each in ours:
                each.is_pushed = True
        elif step.name == "branch":
            for each in ours if len(names) == len(step.words) == 1 else ():
                each.is_shared = True
        elif names and (is_a_branch or f"branch '{names[0]}'" in output):
            for each in ours if is_new and len(names) == 1 else ():
                each.branch = names[0]  # the work moves to the new branch
            self._branches[step.folder] = names[0]

    def _collect(self, output: str) -> None:
        for match in _PRINTED.finditer(output):
            waiting = (e for e in reversed(self.entries) if not e.hash)
            if entry := next((e for e in waiting if match[3].startswith(e.subject)), None):
                self._prove(entry, match)

    def _read_log(self, made: Made) -> None:
        """A later listing gives a quiet commit its hash, and proves one that was in doubt."""
        logged = _LOGGED.findall(made.output)
        for last in self.entries[-1:] if logged and logged[0][0][:7] not in self._seen else ():
            if last.made is made and last.is_proven and not last.subject:
                last.subject = logged[0][1].strip()
        for hash_, subject in logged:
            same = [each for each in self.entries if each.subject == subject.strip()]
            entry = next((each for each in reversed(same) if not each.hash), None)
            is_refused = entry and not entry.is_proven and _was_refused(entry.made)
            if entry and hash_[:7] not in self._seen and not is_refused:
                entry.hash = hash_
                self._prove(entry)
            elif entry and entry.before_rebase[:7] == hash_[:7]:  # which left it alone
                entry.hash = hash_
        self._seen.update(hash_[:7] for hash_, _ in logged)

    def _on_branch(self, folder: str) -> list[_Entry]:
        branch = self._branches.get(folder, "")
        return [e for e in self.entries if e.is_proven and (e.folder, e.branch) == (folder, branch)]

    def _called(self, subject: str) -> _Entry | None:
        same = (e for e in reversed(self.entries) if e.is_proven and e.subject == subject.strip())
        return next(same, None)


def _was_refused(made: Made) -> bool:
    """`git status` also finds nothing to commit, and a logged subject may say anything."""
    output, steps = _LOGGED.sub("", made.output), git_steps(made.call, ".")
    statuses = sum(s.name == "status" and not s.has("-s", "--short", "--porcelain") for s in steps)
    return bool(_REFUSED.search(output)) or len(_NOTHING_STAGED.findall(output)) > statuses


def _went_through(step: GitStep, made: Made) -> bool:
    """For a commit that printed no line of its own."""
    command, output = made.call.target, made.output
    if _PUSH_FAILED.search(output) and re.search(r"&&\s*git push", command):
        return True
    is_hushed = step.has("-q", "--quiet") or any("/dev/null" in word for word in step.words)
    is_clean = made.call.outcome == "ok" and not _was_refused(made)
    return is_clean and (is_hushed or bool(_CHANGED.search(output)))
