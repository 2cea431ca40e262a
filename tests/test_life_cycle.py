"""The default generator opens and changes its settings alike in every language."""

from support.process import held_by, refused


def test_the_default_generators_status_only_reads(start, language, state_dir):
    process = start(language)
    assert process.status()["node"] is None and not state_dir.exists()
    assert process.decode(process.next_id()).node == process.status()["node"]


def test_a_thousand_different_settings_hold_no_more_than_a_hundred(start, language, tmp_path):
    process, held = start(language), []
    for number in range(1, 1001):
        process.configure(state_dir=tmp_path / str(number))
        if number in (100, 1000):
            assert process.next_id() > 0
            held.append(held_by(process.pid))
    (descriptors, mappings), (later_descriptors, later_mappings) = held
    assert later_descriptors <= descriptors and later_mappings <= mappings


def test_refused_settings_leave_the_former_ones(start, language):
    process = start(language)
    process.configure(layout="tsid", node=617)
    with refused("config"):
        process.configure(node=-1)
    assert process.decode(process.next_id()).fields["node"] == 617
