import pytest

from seaglass import texts
from seaglass.errors import InputError
from seaglass.texts import parse_yaml, read_text, read_xml


@pytest.mark.parametrize("reader", [read_text, read_xml])
def test_a_file_over_the_limit_is_refused(tmp_path, reader):
    path = tmp_path / "labels"
    with path.open("wb") as stream:
        stream.truncate(64 * 2**20 + 1)
    with pytest.raises(InputError, match="limit of 64 MiB"):
        reader(path)


def test_xml_entities_are_refused_before_they_expand(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    path = tmp_path / "labels.xml"
    path.write_text(f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e9;</a>')
    with pytest.raises(InputError, match="DOCTYPE"):
        read_xml(path)


def test_xml_with_too_many_elements_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(texts, "MAX_XML_ELEMENTS", 10)
    path = tmp_path / "labels.xml"
    path.write_text("<a>" * 11)
    with pytest.raises(InputError, match="limit of 10 elements"):
        read_xml(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)),
            "aliases",
        ),
        ("&loop [*loop]", "aliases"),
        ("- " * 2000, "nested too deeply"),
        ("#" * 250_001, "limit of 250,000 characters"),
    ],
    ids=["aliases", "loop", "nesting", "length"],
)
def test_yaml_beyond_the_limits_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_yaml(text, "data.yaml")


def test_ordinary_aliases_work():
    assert parse_yaml("a: &x [1]\nb: *x", "data.yaml") == {"a": [1], "b": [1]}


@pytest.mark.parametrize(
    ("name", "start", "repeated", "message"),
    [
        ("labels.csv", "image,label\n", "a,1\n", "limit of 1,000,000 lines"),
        ("labels.json", '{"images": [], "annotations": [', "[],[],", "limit of 2,000,000 lists"),
    ],
)
def test_a_small_file_of_very_many_entries_is_refused(read, name, start, repeated, message):
    with pytest.raises(InputError, match=message):
        read(["a.jpg"], {name: start + repeated * 1_000_001})
