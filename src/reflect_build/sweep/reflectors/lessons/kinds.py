"""Whether a claim is a fact, a way of working, or the owner's preference or decision."""

from reflect_build.records.findings import Kind
from reflect_build.sweep.reflectors.lessons.plain import faulty_surface, is_hunch
from reflect_build.text.patterns.lazy import regex

_PRESCRIBES = regex(
    r"(?i)\b(?:should(?:n'?t)?|must|let'?s|please|prefer\w*|rather|better|nicer|wiser|ideally"
    r"|needs? to|ha(?:s|ve) to|requirement|goal|makes sense|trying to|no need|suggest"
    r"|the idea is|option|trade.?off)\b"
    r"|\b(?:i|we)(?:'?d| would)? (?:\w+ )?(?:don'?t |do not )?(?:want|like|love|care)\b"
    r"|(?:^|, )(?:we|i'?m|this (?:project|repo))\b(?! (?:can'?t|cannot|tried))"
    r"|^(?:when(?:ever)?|if|before|after) (?:you|i|we)\b|\bgood enough\b|\bpriority\b"
    r"|(?:^|, )(?:always|never|avoid|use|keep|don'?t|do not|no|stop|run|ask|write|make|put|check|do"
    r"|update|commit|open|add|create|try|stick|go|treat|pin|bump|take|combine|only)\b"
    r"|ください|こと$|不要|必须|一律|都要|我们|以后|세요"
)
_WORKFLOW = regex(
    r"(?i)\b(?:commit\w*|push\w*|rebas\w+|merg(?:e|ing)|branch(?:es)?|prs?|pull requests?|review"
    r"|releas(?:e|ing)|changelog|deploy(?:ing)?|lint\w*|ask(?:ing)?|verify|tests? first)\b"
    r"|\brun(?:ning)? (?:the|all|any|it|tests?)\b"
    r"|\b(?:before|after|when(?:ever)?) (?:you|we|\w+ing)\b"
    r"|\b(?:git|tickets?|next time|each time|every time)\b"
    r"|コミット|提交|커밋"
)


def kind_of(claim: str) -> Kind:
    claim = claim.replace("’", "'")
    if is_hunch(claim):
        return "knowledge"
    if faulty_surface(claim):
        return "defect"
    if not _PRESCRIBES.search(claim):
        return "knowledge"
    return "method" if _WORKFLOW.search(claim) else "context"
