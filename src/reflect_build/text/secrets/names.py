"""How strongly a name, such as `DB_PASSWORD` or `sortKey`, says that its value is a secret."""

from enum import IntEnum
from functools import lru_cache

from reflect_build.text.patterns.lazy import regex


class Sign(IntEnum):
    NONE = 0
    FAINT = 1  # `key`, `auth`: only a long random value counts
    SOME = 2  # `token`: a value that is not made of words
    CLEAR = 3  # `api_key`, `secret`: any literal
    PASSWORD = 4  # any literal, however short


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PASSWORDS = (
    "password|passwd|passphrase|passcode|passwort|kennwort|mot de passe|contraseña|contrasena"
    "|senha|wachtwoord|hasło|haslo|lösenord|passord|adgangskode|salasana|heslo|jelszó|şifre|parola"
    "|kata sandi|mật khẩu|парол|密码|密碼|口令|パスワード|비밀번호|암호|पासवर्ड|كلمة المرور|סיסמה"
)
_KEYS_ABROAD = (
    "schlüssel|clé|clave|chave|chiave|sleutel|klucz|nyckel|jeton|geheimnis"
    "|ключ|токен|секрет|密钥|秘钥|金鑰|令牌|キー|トークン|シークレット|토큰|api 키"
)
# Every name that counts holds one of these, in lower case.
CUES = (
    *PASSWORDS.split("|"),
    *_KEYS_ABROAD.split("|"),
    *("pass(?:[^aeiw]|in|$)", "pw", "psk", "pin[^a-z]", "mdp", "secret", "token", "cred", "key"),
    *("auth(?:[^o]|oriz|$)", "bearer", "jwt", "hmac", "salt", "pepper", "pat[^a-z]", "otp"),
    *("sig(?:nature)?=", "sess(?:ion)?_?(?:id)?=", "session['\"]:", "login=", "sid=", "cookie"),
    *("mnemonic", "(?:seed|recovery)[ _-]?phrase"),
    *("(?:access|recovery|backup|security|unlock)[ _-]?code", "appid="),
)
_WORD = regex(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_PASSWORD = regex(rf"(?:{PASSWORDS})(?:[ьяюе]|ем|si|m|et)?$|^(?:mdp|psk|mnemonic)$")
_SHORT_FOR_PASSWORD = regex(r"(?:pass(?:in|out)?|pwd?)$")
_KEY_ABROAD = regex(_KEYS_ABROAD)
NAMES_A_SECRET = regex(rf"(?i){PASSWORDS}|pass|pwd|secret|token|(?<!mon)key|cred|tls|cert")

# After the telling word, these say which secret it is...
_WHICH = words(
    "prod production dev development staging stage test live local old new current primary"
    " secondary value val base b hex raw plain plaintext text str string data confirm"
    " confirmation again default encoded v"
)
# ...and these, that the value is only something about it.
ABOUT = words(
    "id ids name names file files path dir folder url uri endpoint host port type kind format"
    " length len size count limit max min budget usage used cost price ttl expiry expires"
    " expiration lifetime timeout age at field label hint prompt placeholder input policy"
    " regex pattern rule rules header prefix suffix env var ref arn version algorithm alg"
    " method mode provider scheme source store error message description required enabled"
    " index fingerprint digest checksum sha commit branch issue ticket pr bug class selector"
    " stdin command user username email domain issuer audience scope strength page form hasher"
    " encoder manager handle sock"
)
_NAMES_ITS_VALUE = ABOUT - {"url", "env"}
_THINGS = words(
    "id ids kid request req job build span tx transaction order item record document doc"
    " message event task user customer peer node state list video file folder slug ref v si"
    " container pod session"
)
_OF_A_SECRET_KEY = words(
    "api access secret private priv auth signing sign encryption encrypt enc crypto account"
    " master license licence client app application service shared preshared subscription"
    " admin consumer hmac jwt aes webhook deploy security functions role unseal recovery"
)
_OF_SOMETHING_ELSE = words(
    "mon tur don hoc tls pull public pub publishable site sort primary foreign partition"
    " range hash cache idempotency object s row map index lookup group routing dedup storage"
    " translation query unique project issue hot host gpg kms next page continuation"
    " pagination cursor sync cancellation eos bos pad unk max min num first second third last"
    " single multi two one render by com sur encom tres over under low high compiler build has"
    " is use show no needs allow existing want expected"
)
_SOME = words("credential credentials creds pin masterauth passwords salt pepper")
_FAINT = words(
    "login auth authorization bearer jwt hmac pat sig signature session sessionid"
    " jsessionid phpsessid sid cookie otp totp keys tokens secrets appid"
)


def parts_of(name: str) -> list[str]:
    return [part.lower() for part in _WORD.findall(name)]


def names_a_thing(name: str, is_own: bool) -> bool:
    """Whose id, and not a secret, follows. A value's own name says more than a word before it."""
    last = "".join(parts_of(name)[-1:])
    return last in _THINGS or (is_own and (last in _NAMES_ITS_VALUE or last.endswith("id")))


@lru_cache(maxsize=4_000)
def sign_of(name: str) -> Sign:
    if not name.isascii() or " " in name:
        if _PASSWORD.search(name.lower()):
            return Sign.PASSWORD
        if _KEY_ABROAD.search(name.lower()):
            return Sign.SOME
    parts = parts_of(name)
    while len(parts) > 1 and parts[-1] in _WHICH:
        parts.pop()
    if parts == ["secret", "id"] and "_" in name:  # Vault's name for the secret itself
        return Sign.FAINT
    if parts[-3:] == ["public", "key", "token"]:  # .NET's name for a hash
        return Sign.NONE
    for n in reversed(range(len(parts))):
        if sign := _sign_of_word(parts[n], parts[n - 1] if n else "", name.isupper()):
            if n == len(parts) - 1:
                return sign
            if not ABOUT.isdisjoint(parts[n + 1 :]):
                break
            return min(sign, Sign.SOME if name.isupper() and sign > Sign.SOME else Sign.FAINT)
    return Sign.NONE


def _sign_of_word(word: str, before: str, is_upper: bool) -> Sign:
    is_a_phrase = word == "phrase" and before in ("pass", "seed", "secret", "recovery")
    if is_a_phrase or _PASSWORD.search(word):
        return Sign.SOME if before in _OF_SOMETHING_ELSE else Sign.PASSWORD
    if short := _SHORT_FOR_PASSWORD.search(word):
        before = word[: short.start()] or before
        return Sign.NONE if before in _OF_SOMETHING_ELSE else Sign.PASSWORD if before else Sign.SOME
    for noun in ("secret", "token", "key"):
        if word.endswith(noun):
            return _sign_of_noun(noun, word.removesuffix(noun) or before, is_upper)
    if word in _SOME:
        return Sign.SOME
    if word == "code" and before in ("access", "recovery", "backup", "security", "unlock", "pin"):
        return Sign.SOME
    if word in _FAINT:
        is_a_setting = is_upper and before and word in ("auth", "pat")
        return Sign.SOME if is_a_setting else Sign.FAINT
    return Sign.SOME if _KEY_ABROAD.fullmatch(word) else Sign.NONE


def _sign_of_noun(noun: str, before: str, is_upper: bool) -> Sign:
    if before in _OF_SOMETHING_ELSE:
        return Sign.FAINT if noun == "secret" or before in ("storage", "primary") else Sign.NONE
    if noun == "secret" or before in _OF_A_SECRET_KEY:
        return Sign.CLEAR
    if is_upper and (before or noun == "token"):
        return Sign.CLEAR if noun == "token" else Sign.SOME
    return Sign.SOME if noun == "token" else Sign.FAINT
