"""Deciding, from a variable's name and value, which parts of the value are likely to be secret."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import unquote

# Names are matched in upper case, with an underscore between words.
_PASSWORD_NAME = re.compile(r"(PASSWORD|PASSWD|PASSPHRASE|SECRET|_PWD|_PW|(^|_|SSH)PASS)$")
_KEY_NAME = re.compile(r"(TOKEN|(API|SECRET|PRIVATE|ACCESS)_?KEY|ACCESS_KEY_ID|(^|_)JWT)$")
_SUSPECT_NAME = re.compile(
    r"(PASSWORD|PASSWD|PASSPHRASE|SECRETS?|TOKEN|API_?KEYS?|CREDENTIALS?|SECRET_ID$)(_|$)"
    r"|(^|_)(KEY|PASS|PAT|AUTH|AUTHORIZATION|BEARER|CREDS|SALT|PEPPER|COOKIE|MNEMONIC)(_|$)"
    r"|^(OP|BW)_SESSION|_(CUSTOM|OTLP|TRACES|LOGS|METRICS|OTEL)_HEADERS$|^SIG$"
)
"""The names that hold a secret unless the value is ordinary text."""
_PUBLIC_NAME = re.compile(
    r"(^|_)(PUBLIC|PUB|PUBLISHABLE|SITE|CACHE|GPG|SORT|PARTITION|IDEMPOTENCY)_?KEY(_|$)"
    r"|(^|_)((?<!SECRET_)ID|SHA|COMMIT|REV|REVISION|DIGEST|CHECKSUM|FINGERPRINT|VERSION|ARN|NAME"
    r"|USER|USERNAME|EMAIL|HOST|DOMAIN|BUCKET|REGION|FILE|PATH|DIR|SOCK|TYPE|ALGORITHM|PREFIX)$"
)

_GENERIC_WORD = (
    r"(my|the|a|sk|api|key|token|secret|pass|password|passwd|test|testing|dev|local|default|admin"
    r"|root|user|guest|db|postgres|mysql|redis|minioadmin|localhost|lm|studio|here|empty|unset)"
)
_GENERIC = rf"{_GENERIC_WORD}([-_ ]{_GENERIC_WORD})*"
_PLACEHOLDER = re.compile(
    rf"{_GENERIC}|[*.?_-]+"
    r"|<[a-z_| -]+>|\[[a-z_ -]+\]|\{\{.*\}\}|\$(?-i:[A-Z\d_]+)|\$[({].*[)}]"
    r"|(.*[\W_])?(your|placeholder|dummy|example|sample|fake|todo|redacted|x{3,}|no[-_ ]key"
    r"|(change|replace)[-_ ]?(me|it|this)|not[-_ ](needed|required|used|set))([\W_].*)?",
    re.IGNORECASE,
)
_SWITCH = re.compile(r"\d{0,3}|true|false|yes|no|on|off|none|null", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]{1,12}|[A-Z]{1,12}")
_WORDS = re.compile(
    r"(?:(?:[A-Z]?[a-z]{1,15}+|[A-Z]{1,15}+)\d{0,3}+(?!\d)[-_.,:/ ]*+){1,6}|[\d.]+\w?"
)
_HOST = re.compile(r"([a-z\d-]+\.)+[a-z]{2,}(:\d+)?")
_PATH = re.compile(r"(~|\.{1,2}|/[\w.-]+)/[\w.@/ -]*|[\w./-]+\.(json|pem|key|p12|txt)")
_KEY_PREFIX = re.compile(
    r"(sk|rk)[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|pypi-|AIza|AKIA|eyJ"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY"
)
"""The prefixes by which the keys of well-known services are recognised under any name."""

_URL = re.compile(
    r"\b[a-z][\w+.-]{0,30}://"
    r"(?:(?P<login>[^\s/]*|[^\s/:]*:(?!\d+[/,])[^\s@]*)@)?"  # a password may have a slash in it
    r"[^\s/?#]*(?P<path>[^\s?#,]*)"
)
_PAIR = re.compile(
    r"(?:^|[?&;, ])([\w.-]+)(?:=|: )[\"']?(?:(?:Bearer|Basic)(?: |%20))?([^&;,\s\"']+)"
)


def is_secret_name(name: str) -> bool:
    """Return whether `name` alone shows that a variable holds a password or a key."""
    return is_password_name(name) or bool(_KEY_NAME.search(_normalised(name)))


def is_password_name(name: str) -> bool:
    """Return whether `name` is that of a password, which a person may have chosen."""
    return bool(_PASSWORD_NAME.search(_normalised(name)))


def is_stock_password(name: str, value: str) -> bool:
    """Return whether this is a well-known default password, such as `PGPASSWORD=postgres`."""
    is_password = is_password_name(name) or name.endswith("SECRET_KEY")
    return is_password and bool(re.fullmatch(_GENERIC, value))


def is_switch(value: str) -> bool:
    """Return whether `value` is empty, or only turns something on or off."""
    return bool(_SWITCH.fullmatch(value))


def is_word(value: str) -> bool:
    """Return whether `value` has the form of a single ordinary word."""
    return bool(_WORD.fullmatch(value))


def looks_generated(value: str) -> bool:
    """Return whether `value` has a long run that changes often between kinds of character."""
    runs = re.findall(r"[A-Za-z\d]{16,}", value)
    kinds = ([(c.isdigit(), c.isupper()) for c in run] for run in runs)
    return any(sum(a != b for a, b in pairwise(run)) * 4 > len(run) for run in kinds)


def secrets_in(name: str, value: str, *, under_any_name: bool = False) -> Iterator[str]:
    """Yield the likely secrets in a variable: its whole value, or parts such as a URL's password.

    With `under_any_name`, a value that looks generated counts even if the name suggests nothing.
    That suits a dotenv file, but the environment is full of harmless hashes and ids.
    """
    value = value.strip()
    if fields := list(_json_fields(value)):
        is_suspect = under_any_name or bool(_SUSPECT_NAME.search(_normalised(name)))
        for field, text in fields:
            yield from secrets_in(field or name, text, under_any_name=is_suspect)
        return
    if _is_secret(name, value, under_any_name):
        yield value
    for url in _URL.finditer(value):
        yield from _secrets_in_url(url, in_path=under_any_name or "WEBHOOK" in name.upper())
    for key, text in _PAIR.findall(value):
        if _is_secret(key, text, under_any_name=False):
            yield text


def _is_secret(name: str, value: str, under_any_name: bool) -> bool:
    if _is_placeholder(value) or _is_path(value) or _URL.match(value):
        return False
    if is_secret_name(name) or (_KEY_PREFIX.match(value) and looks_generated(value)):
        return True
    name = _normalised(name)
    if _PUBLIC_NAME.search(name) or _HOST.fullmatch(value):
        return False
    if _SUSPECT_NAME.search(name):
        return looks_generated(value) or not _WORDS.fullmatch(value)
    return under_any_name and looks_generated(value) and not _PAIR.search(value.rstrip("="))


def _secrets_in_url(url: re.Match[str], *, in_path: bool) -> Iterator[str]:
    user, _, password = (url["login"] or "").partition(":")
    if not _is_placeholder(password):
        yield from {password, unquote(password)}
    yield from filter(looks_generated, [user, *(url["path"].split("/") if in_path else ())])


def _json_fields(value: str) -> Iterator[tuple[str, str]]:
    """Yield the strings in a JSON document with their keys. Those in a list have no key."""
    if not value.startswith(("{", "[")):
        return
    pairs: list[tuple[str, object]] = []
    try:
        pairs.append(("", json.loads(value, strict=False, object_pairs_hook=pairs.extend)))
    except (ValueError, RecursionError):
        return
    for key, found in pairs:
        items = found if isinstance(found, list) else [found]
        yield from ((key, item) for item in items if isinstance(item, str))


def _is_placeholder(value: str) -> bool:
    return is_switch(value) or (not looks_generated(value) and bool(_PLACEHOLDER.fullmatch(value)))


def _is_path(value: str) -> bool:
    # A key in base64 can start with a slash.
    return bool(_PATH.fullmatch(value)) and (not looks_generated(value) or os.path.lexists(value))


def _normalised(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).upper()
