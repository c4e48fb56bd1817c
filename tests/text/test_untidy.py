"""Text and stop lists in forms that are easy to misread."""

import numpy as np
import pytest

import fastlm
from fastlm import Corpus, FastlmError, FastlmWarning

TEXTS = ["red fox runs", "blue owl flies", "red owl sits", "blue fox naps"]


@pytest.mark.parametrize(
    "text",
    [
        "今日は天気がいいので近くの公園まで散歩に行きました。",
        "วันนี้อากาศดีเราจึงไปเดินเล่นที่สวน",
        "ມື້ນີ້ອາກາດດີພວກເຮົາໄປຍ່າງຫຼິ້ນ",
        "ថ្ងៃនេះអាកាសធាតុល្អណាស់",
        "ថ្ងៃ\u200bនេះ\u200bអាកាសធាតុ\u200bល្អ\u200bណាស់",
        "ဒီနေ့ရာသီဥတုကောင်းတယ်",
        "དེ་རིང་གནམ་གཤིས་ཡག་པོ་འདུག",
    ],
)
def test_a_script_without_spaces_gets_a_warning(text):
    with pytest.warns(FastlmWarning, match="without spaces.*to words"):
        Corpus([text] * 9, tokenizer="whitespace")
    assert Corpus([text] * 9, tokenizer="words").token_count >= 45


@pytest.mark.parametrize("text", ["วันนี้ อากาศ ดี มหาวิทยาลัย", "今日 は コンピューター を 使い ました"])
def test_segmented_text_gets_no_warning(text, recwarn):
    Corpus([text] * 99)
    assert not recwarn.list


def kept(stop_words, **settings):
    return set(fastlm.BagOfWords(stop_words=stop_words, **settings).fit(TEXTS).vocabulary)


@pytest.mark.parametrize(
    "stop_words",
    [
        ["\ufeffred\r\n", " blue", "\n"],
        [["red"], ("blue",)],
        [b"red", b"blue\n"],
        np.array([["red"], ["blue"]]),
        {"red": 2, "blue": 2},
    ],
)
def test_an_untidy_stop_list_takes_effect(stop_words):
    assert kept(None) - kept(stop_words) == {"red", "blue"}


def test_stop_words_in_a_frame_or_a_json_file(tmp_path):
    (path := tmp_path / "stop.json").write_text('[\n "red",\n "blue"\n]')
    assert kept(None) - kept(path) == kept(None) - kept([path]) == {"red", "blue"}
    frame = pytest.importorskip("pandas").DataFrame({"word": ["red", "blue"], "kind": "colour"})
    assert kept(frame[["word"]]) == kept(path)
    with pytest.raises(FastlmError, match="only the column"):
        kept(frame)


def test_a_stop_list_that_cannot_take_effect_is_reported():
    for entry, tokenizer in (("red, blue", None), ("Red-Fox", "words")):
        with pytest.warns(FastlmWarning, match="stop nothing"):
            kept([entry], tokenizer=tokenizer)
    with pytest.raises(FastlmError, match="only the column"):
        kept([("red", 2)])


@pytest.mark.parametrize(
    "text",
    [
        " | the fox | is kept\nred    | unlike owl\n\nblue\n",
        "#from the fox list\nred # unlike owl\nblue\n",
        "red | blue | green\npink | grey | black\n",
        "red # blue\n",
        "red,\nblue,\n",
    ],
)
def test_the_words_of_a_comment_are_not_stopped(text, tmp_path):
    (path := tmp_path / "stop.txt").write_text(text)
    assert kept(None) - kept(path) == {"red", "blue"}


@pytest.mark.parametrize("text", ["red，blue", "red、blue", "{'red', 'blue'}", "RED\nBlue"])
def test_other_forms_of_a_stop_file(text, tmp_path):
    (path := tmp_path / "stop.txt").write_text(text, encoding="utf-8")
    assert kept(None) - kept(path) == {"red", "blue"}


def test_a_stop_file_with_a_mapping_is_refused(tmp_path):
    (path := tmp_path / "stop.json").write_text('{"en": ["red"]}')
    with pytest.raises(FastlmError, match="only a list"):
        kept(path)
