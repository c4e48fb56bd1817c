import pytest

import fastlm


def test_a_warning_points_at_the_users_line():
    with pytest.warns(fastlm.FastlmWarning, match="untrained") as caught:
        fastlm.Word2Vec(min_count=2, workers=1).fit([["a"], ["b", "c"], ["a"], ["b"]])
    assert [warning.filename for warning in caught] == [__file__]
