"""English analogies of inflection, on words that the published set does not ask about.

The word lists are model-labelled.
"""

from itertools import permutations
from pathlib import Path

ADJECTIVES = """
    broad:broader:broadest busy:busier:busiest clear:clearer:clearest close:closer:closest
    dense:denser:densest dry:drier:driest early:earlier:earliest fine:finer:finest few:fewer:fewest
    hot:hotter:hottest narrow:narrower:narrowest near:nearer:nearest poor:poorer:poorest
    rich:richer:richest thick:thicker:thickest thin:thinner:thinnest wet:wetter:wettest
    wealthy:wealthier:wealthiest soft:softer:softest steep:steeper:steepest mild:milder:mildest
"""
VERBS = """
    accept:accepts:accepted:accepting
    allow:allows:allowed:allowing appear:appears:appeared:appearing
    bring:brings:brought:bringing build:builds:built:building carry:carries:carried:carrying
    choose:chooses:chose:choosing create:creates:created:creating defend:defends:defended:defending
    develop:develops:developed:developing draw:draws:drew:drawing enter:enters:entered:entering
    explain:explains:explained:explaining grow:grows:grew:growing hold:holds:held:holding
    join:joins:joined:joining keep:keeps:kept:keeping kill:kills:killed:killing
    lose:loses:lost:losing meet:meets:met:meeting produce:produces:produced:producing
    reach:reaches:reached:reaching receive:receives:received:receiving send:sends:sent:sending
    serve:serves:served:serving teach:teaches:taught:teaching tell:tells:told:telling
    throw:throws:threw:throwing wear:wears:wore:wearing win:wins:won:winning
"""
NOUNS = """
    album:albums army:armies bridge:bridges church:churches city:cities company:companies
    country:countries door:doors engine:engines farm:farms film:films foot:feet game:games
    island:islands king:kings knife:knives lake:lakes language:languages law:laws letter:letters
    mountain:mountains novel:novels planet:planets river:rivers school:schools ship:ships
    soldier:soldiers song:songs student:students tooth:teeth tree:trees village:villages wife:wives
"""
SECTIONS = {  # a list, and the two of its forms that are asked
    "comparative": (ADJECTIVES, 0, 1),
    "superlative": (ADJECTIVES, 0, 2),
    "third-person": (VERBS, 0, 1),
    "past": (VERBS, 0, 2),
    "participle": (VERBS, 0, 3),
    "plural": (NOUNS, 0, 1),
}


def write_questions(path: Path) -> Path:
    lines = []
    for name, (words, first, second) in SECTIONS.items():
        pairs = [
            f"{forms[first]} {forms[second]}" for forms in (w.split(":") for w in words.split())
        ]
        lines += [f": {name}", *map(" ".join, permutations(pairs, 2))]
    path.write_text("\n".join([*lines, ""]))
    return path
