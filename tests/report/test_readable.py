import math

import pytest

from cementseg.report.readable import area_text


@pytest.mark.parametrize(
    ("um2", "text"), [(598, "598 µm²"), (95_227_200, "95.2 mm²"), (math.nan, "1,200 px")]
)
def test_an_area_is_given_in_the_unit_that_suits_it(um2, text):
    assert area_text(um2, 1200) == text
