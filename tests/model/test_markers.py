from cavefilter.model import markers


def test_only_whole_markers_of_ours_are_found():
    text = f"""{markers.marker("3f9a1c07")}
[shortened; full output: '/my tools/cavefilter' recall 0123456789abcdef]
[total recall 3f9a1c08] [cavefilter recall 3f9a]
[cavefilter recall 3f9a1c0x] cavefilter recall 3f9a1c09"""
    assert markers.ids_in(text) == ["3f9a1c07", "0123456789abcdef"]
