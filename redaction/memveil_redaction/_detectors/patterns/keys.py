"""Machine credentials: vendors' keys, tokens, private keys, and values under a telling name."""

import re
from collections.abc import Iterator

from memveil_redaction._languages.scanning import matches
from memveil_redaction._span import Span

_VENDORS = [
    r"sk-(?=[\w-]{0,200}\d|[\w-]{0,200}[A-Z])[\w-]{16,}",  # OpenAI, Anthropic, DeepSeek and others
    r"(?:[sr]k_(?:live|test)|whsec)_\w{10,}",  # Stripe
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",  # AWS
    r"(?:LTAI|AKID)[A-Za-z0-9]{12,}",  # Alibaba and Tencent
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"gh[pousr]_\w{20,}|github_pat_\w{20,}|gl(?:pat|dt|rt)-[\w-]{16,}",  # GitHub and GitLab
    r"xox[abeoprs]-[\w-]{10,}|xapp-[\w-]{10,}|(?<=hooks\.slack\.com/services/)[\w/]{20,}",  # Slack
    r"(?:hf|npm|gsk|r8|dop_v1|shp(?:at|ss|ca)|lsv2_(?:pt|sk)|pcsk|ntn|sbp|lin_api)_(?=\w{0,60}[A-Z\d])\w{24,}",
    r"(?:pypi|xai|pplx|tvly|nvapi|sq0atp|sq0csp|dapi|key)-(?=[\w-]{0,60}\d)(?=[\w-]{0,60}\w{20})[\w-]{28,}",
    r"SG\.[\w-]{16,32}\.[\w-]{16,}|SK[0-9a-f]{32}|\d{8,10}:AA[\w-]{30,}",  # SendGrid, Twilio, Telegram
    r"eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]*+){0,3}",  # JWT and JWE
]
_VENDOR_KEY = re.compile(rf"(?<![\w-])(?:{'|'.join(_VENDORS)})", re.ASCII)
# A key whose end was cut off goes as far as its lines of base64 reach.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?>[^-]|-(?!----)){0,16384}+-----END [A-Z0-9 ]{0,50}-----|(?>(?>\s|\\n)*+[A-Za-z0-9+/=]{16,}+)*+)"
)
_TELLING = (
    r"pass(?:word|wd|phrase|code)|(?<![a-z])(?:pass|pwd|auth|cookie|pin|otp|cvv|cvc)|(?<=[?&-])sig(?:nature)?|secret|credentials?"
    r"|(?<!page)(?<!page_)(?<!next)(?<!next_)(?<!sync_)(?<!tion)(?<!tion_)token"  # not those that page through results
    r"|(?:api|access|secret|private|auth|account|app|encryption|signing|license|master|subscription)[_-]?key(?:[_-]?base)?"
    r"|session[_-]?id|(?-i:_KEY)"
)
_CARRIERS = [
    re.compile(source, re.ASCII | re.IGNORECASE)
    for source in [
        r"\bbearer +(?P<value>(?=[\w.~+/=-]{0,80}\d|[\w.~+/=-]{20})[\w.~+/=-]{8,}+)",
        r"""\bauthorization["']?\s{0,2}[:=]\s{0,2}["']?(?:basic|token|digest|bearer) +(?P<value>[\w.~+/=-]{6,}+)""",
        r"://[^\s/:@]{0,128}+:(?!\d{1,5}/)(?P<value>[^\s\"']{1,256})@(?=[\w\[])",
        rf"""(?:{_TELLING})["']?(?:\)?,| ?\n? {{0,40}})\s{{0,40}}["']?value["']?\s?[:=]\s?["']?(?P<value>[^\s"']{{3,4096}}+)""",
        rf"""(?:\(["'][\w.-]{{0,40}}?(?:{_TELLING})["'], ?|\bset_?(?:{_TELLING})\(|\bidentified (?:with \w+ )?by |\bpassword )["'](?P<value>[^\n"']{{3,256}}+)["']""",
        rf"""<\w{{0,40}}?(?:{_TELLING})>(?P<value>[^<\n]{{3,4096}}+)</""",
        rf"""(?:{_TELLING}): ?[|>]-?\n {{1,40}}+(?P<value>[^\n]{{3,4096}}+)""",
        r"(?m:^)[ \t]{0,40}+\w{0,40}?(?-i:password|passphrase): (?P<value>[a-z]+(?: [a-z]+){1,9})(?=\n|\Z)",
        r"(?:\bcurl\b[^\n]{0,200}? (?:-u|--user) ?[\"']?[\w.@-]{1,64}:|\bmysql\b[^\n]{0,80}? -p(?! )|--(?:password|token|api-key) (?!-)|\bsshpass -p ?|\b(?:login|connect)\b[^\n]{0,80}? -p |\bredis-cli\b[^\n]{0,80}? -a )[\"']?(?P<value>[^\s\"']{3,256}+)",
        rf"""(?:{_TELLING})["']?\]?[ \t]{{0,4}}(?::=|=>|[:=])[ \t]{{0,4}}(?P<quote>["'`])(?P<value>(?>(?!(?P=quote)(?:[\s,;}})\]]|$))[^\n]){{1,4096}}+)(?P=quote)""",
        rf"""(?:{_TELLING})(?:"[ \t]{{0,4}}:[ \t]{{0,4}}(?=\d)|[ \t]?=[ \t]?)(?P<value>[!#-%(-+\--:<-~][!#-%(-+\--:<-~]{{2,4096}}+)""",
        rf"""(?m:^)[ \t-]{{0,40}}+[\w.-]{{0,60}}?(?:{_TELLING})[ \t]{{0,4}}[:=][ \t]{{0,4}}(?P<value>[!#-&(-~][!-~]{{2,4096}}+)[ \t]*+(?:#.*)?(?m:$)""",
        rf"""(?:{_TELLING}): ?(?P<value>(?=[\w+/=.-]{{0,60}}\d)[\w+/=-][\w+/=.-]{{11,4096}}+)""",
    ]
]
_TELLS = re.compile(f"{_TELLING}|identified", re.ASCII | re.IGNORECASE)
_MAY_CARRY = re.compile(r"""[:=(<']|bearer| -""", re.IGNORECASE)
_STAND_IN = re.compile(
    r"""[<\[{].*[>\]}] | \$\{.* | \$\(.* | (?-i:\$[A-Z_]+) | %\(?\w+[%)]s? | .*(?:x{5}|\*{3}|\.{3}|•{3}).* | [x*]+
      | (?:\w+[-_])?(?:your|my|insert|replace|enter)[-_ ](?:[a-z]+[-_ ])*(?:key|token|secret|password|here|me)(?:[-_ ]here)?
      | .*(?:placeholder|redacted|(?-i:EXAMPLE)).* | null|none|nil|true|false|yes|no|undefined|await|new|required|optional|str(?:ing)?|int|bool|todo|tbd
      | (?:os\.|process\.env|self\.|config[.\[]|settings\.|args\.|request\.|env\.).* | [a-z_.]+\((?:\W.*|[a-z_.]*\)?)
      | (?:[a-z]+_)*(?:token|secret|api_key)|(?:[a-z]+_)+password | (?-i:[A-Z]+(?:_[A-Z]+)+) | (?-i:[a-z_]+\.[a-z]+_[a-z_]+) | ~?/[a-z][\w./-]*
    """,
    re.VERBOSE | re.IGNORECASE,
)

_ASSIGNED = re.compile(
    r"""(?P<target>\b(?:self|this|cls)\.|->|\b(?:const|let|var|val|if|String) )?\$?\w{1,40}["']?\]? ?(?:==?|:=?) ?\Z"""
)
_VARIABLE = re.compile(
    r"""\$?(?P<name>[A-Za-z_]{2,40}+(?>(?:\.|->)[A-Za-z_]{1,40}+){0,5}+)"""
    r"""(?P<more>\((?=[)"']|[a-z_.]+[,)(])\S{0,80}|\[["']\S{1,80})?"""
)
_NAMES_A_SECRET = re.compile(rf"(?:^|[._>]|(?-i:(?<=[a-z])(?=[A-Z])))(?:{_TELLING}|pw|key|hash)$", re.IGNORECASE)
_OPEN_BRACKET = re.compile(r"\w\((?:[^()]|\([^()]*\))*\Z|\{[^{}]*\Z")


def is_stand_in(value: str) -> bool:
    """Whether a value only shows where a secret goes, as in documentation and code."""
    return len(value) <= 200 and bool(_STAND_IN.fullmatch(value))


def only_refers(text: str, start: int, end: int) -> bool:
    """Whether a value is a stand-in, or code that names where the secret is: `connect(password=password)`."""
    if is_stand_in(text[start:end]):
        return True
    before = text[max(start - 120, 0) : start].rpartition("\n")[2]
    if not (assigned := _ASSIGNED.search(before)) or not (variable := _VARIABLE.match(text, start)):
        return False
    is_in_code = bool(assigned["target"] or _OPEN_BRACKET.search(before))
    if variable["more"]:
        return is_in_code or variable.end() >= end
    name, is_whole = variable["name"], not text[variable.end() : end].strip(")]},;:")
    return is_whole and bool(_NAMES_A_SECRET.search(name)) and (is_in_code or "." in name or "_" in name)


class Keys:
    name = "keys"
    types = frozenset({"SECRET"})

    def find(self, text: str) -> Iterator[Span]:
        yield from (Span(*key.span(), "SECRET") for key in _PRIVATE_KEY.finditer(text))
        yield from (Span(*key.span(), "SECRET") for key in _VENDOR_KEY.finditer(text) if not is_stand_in(key[0]))
        if _MAY_CARRY.search(text):
            tells = any(matches(_TELLS, text))
            for carrier in (each for each in _CARRIERS if tells or _TELLING not in each.pattern):
                for match in matches(carrier, text):
                    if not only_refers(text, *match.span("value")):
                        yield Span(*_inside_its_call(text, *match.span("value")), "SECRET")


def _inside_its_call(text: str, start: int, end: int) -> tuple[int, int]:
    """Without the bracket that closes `connect(password=…)`."""
    line = text[max(start - 120, 0) : start].rpartition("\n")[2]
    is_closing = text[end - 1] == ")" and "(" not in text[start:end] and line.count("(") > line.count(")")
    return start, end - (is_closing and line[-1] not in "\"'")
