"""The `words` tokeniser: unspaced scripts, equal spellings, contractions and stop words."""

import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from twins import words as twin

import fastlm
from fastlm import Corpus, Tokenizer
from fastlm.text.tokenization.fragments import find_fragments
from fastlm.text.tokenization.unsegmented import is_one_character

WORDS = Tokenizer("words")
ALPHABETS = [
    [*"aLsS'’`ʼ<>/ .1éŒﬁＡ＇²₂ȺЖ北\u00ad", "it", "un", "unk"],
    "aIİiΣσΑ.:' ệê\u0301\u0307\u0323\u0316\u0344\u0345\u200b\u0e31\u212b",
    "یکـﻛ\ufe71ﷺक\u094d\u093c\u0958\u0951a \u200c\u200d\u200b\u00ad",
    "\u09c7\u09be\u09d7\u0cc6\u0cc2\u0cd5\u0dd9\u0dcf\u0dca\u0f71\u0f72\u0f73ক \u00ad",
    "\u1112\u1161\u11ab하한ㅋ\uffa1\u0301 \u2060",
    "北人\u2f08\uf900𠮷\U0002f800かｶﾞ\u3099ไกน\u0e49\u0e38\u0e4dาำ๒，。'ls１ \u200b\ufe0f",
]


def kept(texts, stop_words, tokenizer="words"):
    return set(fastlm.BagOfWords(tokenizer=tokenizer, stop_words=stop_words).fit(texts).vocabulary)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("北京人，猫", "北 北京 京 京人 人 猫"),
        ("用iPhone15拍照2次", "用 iphone15 拍 拍照 照 2 次"),
        ("人々がコーヒー", "人 人々 々 々が が がコ コ コー ー ーヒ ヒ ヒー ー"),
        ("𠮷野", "𠮷 𠮷野 野"),
        ("ไปน้ำ๒๕", "ไป ไปน้ำ น้ำ ๒๕"),
        ("ไป\u200bมา", "ไป มา"),
        ("서울에서", "서울에서"),
        ("don't It's we'll I've o'clock", "don't it's we'll i've o'clock"),
        ("king's kings' O'Brien's 1990's Inc.'s", "king kings o'brien 1990 inc"),
        ("L'homme d'un qu'il l'été dell'arte", "homme un il été arte"),
        ("aujourd'hui c'mon м'ясо", "aujourd'hui c'mon м'ясо"),
        ("'quoted' the 's' 5'10 a''b '", "quoted the s 5 10 a b"),
        ("<s> a <UNK></s> <b> <s", "<s> a <unk> </s> b s"),
        ("Acme™ 1½ 10² ㅋㅋ", "acme 1½ 10² ㅋㅋ"),
    ],
)
def test_tokens(text, tokens):
    for apostrophe in "'’ʼ´`":
        assert WORDS(text.replace("'", apostrophe)) == tokens.split()
    assert list(Corpus([text, "", text], tokenizer="words")) == [tokens.split(), [], tokens.split()]


@pytest.mark.parametrize(
    ("variant", "plain"),
    [
        ("ﬁnal oﬃce Ĳssel Cœur", "final office ijssel coeur"),
        ("ＫＩＮＧ＇Ｓ １２ 𝐁𝐨𝐥𝐝", "king 12 bold"),
        ("ｶﾞｲﾄﾞ カ\u3099イト\u3099", "ガイド ガイド"),
        ("\u2f08\u2f1d 葛\U000e0100城", "人口 葛城"),
        ("كتـــاب ﻛﺘﺎﺏ ـــ", "كتاب كتاب"),
        ("น้\u0e4dา", "น้ำ"),
        ("m² H₂O µm", "m2 h2o μm"),
    ],
)
def test_spellings_of_one_word(variant, plain):
    assert WORDS(variant) == WORDS(plain)


@given(st.text("asl'’<>/ .é\u0301中がｶﾞไก้าﬁـ\u00ad"))
def test_a_text_and_its_decomposition_agree(text):
    assert WORDS(text) == WORDS(unicodedata.normalize("NFD", text))


@pytest.mark.parametrize("edition", [1, 2, 3])
def test_tokens_are_those_of_the_twin(edition):
    tokenizer = Tokenizer("words", edition=edition)
    draw = random.Random(edition)
    texts = [
        "".join(draw.choices(draw.choice(ALPHABETS), k=draw.randrange(14))) for _ in range(3000)
    ]
    expected = [twin.split(text, edition) for text in texts]
    assert list(map(tokenizer.fold, texts)) == [twin.fold(text, edition) for text in texts]
    assert list(map(tokenizer, texts)) == expected
    assert list(Corpus(texts, tokenizer=tokenizer)) == expected


def test_every_character_folds_as_in_the_twin():
    characters = [
        c for c in map(chr, range(0xE1000)) if unicodedata.category(c) not in ("Cn", "Lo")
    ]
    text = " ".join(f"a{c}Σ{c}\u0323" for c in characters)
    assert WORDS.fold(text) == twin.fold(text, 3)
    forms = [c for c in map(chr, range(0x30000)) if unicodedata.decomposition(c)]
    text = " ".join(f"{c} {unicodedata.normalize('NFD', c)}" for c in forms)
    assert WORDS(text) == twin.split(text, 3)


def test_the_second_edition_splits_as_it_did():
    tokens = Tokenizer("words", edition=2)("Don’t <s> 北京人 ﬁn cafe\u0301")
    assert tokens == ["don", "t", "s", "北京人", "ﬁn", "café"]


@pytest.mark.parametrize(
    ("document", "queries"),
    [
        ("他的猫喜欢计算机和GPU", ["猫", "喜欢", "计算机", "gpu"]),
        ("東京でラーメンを食べた", ["京", "東京", "ラーメン", "ﾗｰﾒﾝ"]),
        ("ฉันดื่มน้ำที่โรงเรียน", ["น้ำ", "โรงเรียน"]),
        ("Alzheimer’s et l'homme", ["Alzheimer", "alzheimer's", "homme"]),
    ],
)
def test_a_search_finds_a_word(document, queries):
    index = fastlm.InvertedIndex().fit(["明天下雨", document, "ฝนตก", "it's l'eau"])
    for query in queries:
        assert index.search(query)[0].id == 1
        assert [hit.id for hit in index.match(query)] == [1]


def test_a_whole_word_outranks_its_repeated_parts():
    index = fastlm.InvertedIndex().fit(
        ["计算，计算，计算", "机算", "他昨天买了一台计算机", "打算机智"]
    )
    assert [hit.id for hit in index.search("计算")] == [0, 2]
    assert index.search("计算机")[0].id == index.search_batch(["计算机"])[0][0].id == 2


def test_fragments_are_the_pairs_of_longer_words():
    words = [chr(0x5000 + 2 * n) + chr(0x5001 + 2 * n) for n in range(600)] + ["俄罗斯"]
    draw = random.Random(0)
    corpus = Corpus(["".join(draw.sample(words, 300)) for _ in range(100)], tokenizer="words")
    assert set(find_fragments(corpus.ids, corpus.vocabulary)) == {"俄罗", "罗斯"}


@pytest.mark.parametrize("tokenizer", ["words", "whitespace", str.split])
def test_stop_words_match_in_any_case(tokenizer):
    assert kept(["The cat tHE Don’t I'VE we'll it's"], "english", tokenizer) == {"cat"}
    assert kept(["Über über ÜBER McCoy katze"], ["üBer", "MCCOY"], tokenizer) == {"katze"}


def test_the_english_list_covers_text_that_was_split_before():
    assert kept(["i ' ve a cat , do n't i ? isn ' t it"], "english") == {"cat"}


def test_the_chinese_list_stops_pairs_that_span_a_particle():
    pairs = {word for word in kept(["我们，世界的和平是目的"], "chinese") if len(word) == 2}
    assert pairs == {"世界", "和平", "目的"}


def test_a_long_stop_word_stops_its_pairs():
    assert kept(["为什么"], ["为什么"]) == {"为", "什", "么"}


def test_one_character():
    assert [is_one_character(word) for word in WORDS("a ab ไปน้ำ")] == [1, 0, 1, 0, 1]
