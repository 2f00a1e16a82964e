import json

import pytest

from kuberth.reports.data import render


@pytest.mark.parametrize("length", [0, 1, 256, 257, 700])
def test_json_in_pieces_is_json_in_one(length):
    document = {"a\n": [{"n": [n], "text": "\n  ]\n}"} for n in range(length)], "b": {}, "c": [[]]}
    assert b"".join(render(document, "json")).decode() == json.dumps(document, indent=2) + "\n"
