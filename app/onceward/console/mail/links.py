"""Whether a link's label, or a mailbox's name, claims another address than its real one."""

import unicodedata
from urllib.parse import unquote, urlsplit

import regex

from onceward.domain.views.deception import in_unicode

_ADDRESS = regex.compile(
    r"(?<![\w.@+/-])(?P<lead>https?://|[\w.+-]{1,64}+@)?"
    r"(?P<host>(?:[\w-]{1,63}+\.){1,8}(?P<ending>\p{L}{2,24}))\b"
)
# Without `https://`, `www.` or `@`, only these tell a host from a name such as invoice.pdf.
_HOST_ENDING = regex.compile(
    r"com|org|net|gov|edu|info|biz|app|dev|shop|bank|example|(?!js|py|md|sh|gz|ts|rb)[a-z]{2}"
)
_LONGEST_LABEL = 2000


def false_label(label: str, target: str) -> str | None:
    """The address that the label names, if the link leads somewhere else."""
    mailbox = _mailbox_of(target)
    host = mailbox.rpartition("@")[2] if mailbox else _host_of(target)
    for match in _ADDRESS.finditer(_folded(label[:_LONGEST_LABEL])):
        lead, named = match["lead"] or "", match["host"].removeprefix("www.")
        if not (lead or named != match["host"] or _HOST_ENDING.fullmatch(match["ending"])):
            continue
        if mailbox and lead.endswith("@"):
            is_true = match[0] == mailbox
        else:
            is_true = host == named or host.endswith(f".{named}")
        if not is_true:
            return match[0]
    return None


def disguised_host(target: str) -> str | None:
    """The real host of a link such as `https://bank.example@other.example`."""
    return _host_of(target) if "@" in _authority_of(target) else None


def _mailbox_of(target: str) -> str | None:
    scheme, _, rest = _folded(target).strip().partition(":")
    return unquote(rest.partition("?")[0]) if scheme == "mailto" else None


def _host_of(target: str) -> str:
    host = _authority_of(target).rpartition("@")[2].partition(":")[0]
    return _folded(unquote(host)).rstrip(".")


def _authority_of(target: str) -> str:
    try:
        # Browsers read a backslash as a slash.
        return urlsplit(target.strip().replace("\\", "/")).netloc
    except ValueError:
        return ""


def _folded(text: str) -> str:
    return in_unicode(unicodedata.normalize("NFKC", text).lower())
