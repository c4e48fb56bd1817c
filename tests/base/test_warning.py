import pytest

import fastlm


def test_a_warning_points_at_the_users_line():
    with pytest.warns(fastlm.FastlmWarning, match="untrained") as caught:
        fastlm.Word2Vec(min_count=1, workers=1).fit([["a"], ["b"]] * 10)
    assert [warning.filename for warning in caught] == [__file__]
