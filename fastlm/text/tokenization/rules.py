"""The built-in tokenisers in the form that native code reads."""

from functools import cache, partial

from fastlm._native.text.rules import TokenRules
from fastlm._native.text.tokens import Role
from fastlm.text.tokenization.roles import ascii_space_roles, space_roles, word_roles
from fastlm.text.tokenization.spelling import spelling_tables


@cache
def ascii_space_rules() -> TokenRules:
    return TokenRules(ascii_space_roles())


@cache
def token_rules(name: str, edition: int) -> TokenRules:
    """Return a tokeniser's rules. Those of `chinese` split at spaces, once it is segmented."""
    if name != "words":
        return TokenRules(space_roles(Role.ALONE if name == "characters" else Role.LETTER))
    unpaired_roles = word_roles(edition, pairs=False)
    make_tables = partial(spelling_tables, edition)
    return TokenRules(word_roles(edition), unpaired_roles, edition, make_tables)
