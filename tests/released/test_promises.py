"""What was released keeps working. Add to these records, but never change or remove a line."""

from released import surface


def test_names_signatures_flags_and_keys_stay():
    now = set(surface.facts())
    assert surface.broken(surface.recorded(), now) == [], "This breaks users' programs."
    assert sorted(now - surface.recorded()) == [], "To export it, run tests/released/surface.py."


def test_needing_less_is_no_break_and_needing_more_is():
    assert surface.broken({"f needs (a, b)"}, {"f needs (a)"}) == []
    assert surface.broken({"f needs (a)"}, {"f needs (a, b)"}) == ["f needs (a)"]
    assert surface.broken({"f needs (a)", "f.x"}, {"g needs ()"}) == ["f needs (a)", "f.x"]
