"""Reading the text files that users write, within limits that keep parsing small and quick."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from seaglass.errors import InputError

MEBIBYTE = 2**20
MAX_TEXT_BYTES = 64 * MEBIBYTE
MAX_XML_ELEMENTS = 2_000_000
MAX_YAML_CHARACTERS = 250_000
MAX_YAML_VALUES = 100_000
"""With every alias written out, since a few lines of aliases can stand for billions of values."""


def read_text(path: Path, limit: int = MAX_TEXT_BYTES, origin: str | None = None) -> str:
    """origin: what messages call the file, if not by its path."""
    origin = origin or str(path)
    try:
        _check_size(path, limit, origin)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{origin}, line {line}: the text is not UTF-8. Save the file as UTF-8."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {origin}: {error.strerror}.") from error


def read_xml(path: Path, limit: int = MAX_TEXT_BYTES, origin: str | None = None) -> Element:
    """The root element. A file that defines entities is refused before any is expanded."""
    origin = origin or str(path)
    builder = TreeBuilder()
    elements = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal elements
        elements += 1
        if elements > MAX_XML_ELEMENTS:
            raise InputError(f"{origin} has more than the limit of {MAX_XML_ELEMENTS:,} elements.")
        builder.start(tag, attributes)

    def doctype(name: str, system: str | None, public: str | None, has_definitions: int) -> None:
        if has_definitions:
            raise InputError(f"{origin} has a DOCTYPE with definitions of its own. Remove it.")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = doctype
    parser.StartElementHandler = start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        _check_size(path, limit, origin)
        parser.Parse(path.read_bytes(), True)
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        raise InputError(f"{origin}, line {error.lineno}: not valid XML: {reason}.") from error
    except (LookupError, ValueError) as error:
        raise InputError(f"{origin}: {error}. Save the file as UTF-8.") from error
    except OSError as error:
        raise InputError(f"Cannot read {origin}: {error.strerror}.") from error
    return builder.close()


def parse_yaml(text: str, origin: str) -> Any:
    """YAML 1.2, in which `1e-3` is a number, `no` is a word and a repeated key is an error."""
    if len(text) > MAX_YAML_CHARACTERS:
        raise InputError(
            f"{origin} is longer than the limit of {MAX_YAML_CHARACTERS:,} characters."
        )
    try:
        _check_expansion(YAML(typ="safe", pure=True).compose(text), origin)
        return YAML(typ="safe", pure=True).load(text)
    except RecursionError as error:
        raise InputError(f"{origin}: not valid YAML: it is nested too deeply.") from error
    except (YAMLError, ValueError, TypeError, LookupError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", error)
        raise InputError(f"{origin}{line}: not valid YAML: {problem}.") from error


def _check_size(path: Path, limit: int, origin: str) -> None:
    if path.stat().st_size > limit:
        raise InputError(f"{origin} is larger than the limit of {limit // MEBIBYTE} MiB.")


def _check_expansion(root: Node | None, origin: str) -> None:
    nodes = [root]
    for node in nodes:  # The list grows as it is walked, by each alias's content every time.
        if isinstance(node, SequenceNode):
            nodes.extend(node.value)
        elif isinstance(node, MappingNode):
            nodes.extend(part for pair in node.value for part in pair)
        if len(nodes) > MAX_YAML_VALUES:
            raise InputError(
                f"{origin} holds more than the limit of {MAX_YAML_VALUES:,} values, "
                "with its aliases written out."
            )
