"""How a file's letters stand for sets of names, where the letters alone do not say."""

from typing import Any

from learners.storage.document import Malformed, array, integer
from type2.alphabets import Alphabet
from type2.name_sets import MOST_CLASSES, LetterClasses, ListedSets


def name_members(alphabet: Alphabet) -> dict[str, Any]:
    if isinstance(alphabet, LetterClasses):
        decisions = [list(map(list, layer)) for layer in alphabet.decisions]
        return {"names": list(map(str, alphabet.names)), "classes": decisions}
    if isinstance(alphabet, ListedSets) and alphabet.propositions.difference(*alphabet):
        return {"names": sorted(map(str, alphabet.propositions))}
    return {}


def take_name_members(content: dict[str, Any]) -> dict[str, Any]:
    return {key: content.pop(key) for key in ("names", "classes") if key in content}


def with_names(listed: Alphabet, members: dict[str, Any]) -> Alphabet:
    if not members:
        return listed
    names = array(members.get("names"), "names")
    if not all(type(name) is str for name in names) or len(set(names)) < len(names):
        raise Malformed("names are not distinct strings")
    alphabet: Alphabet
    if "classes" in members:
        alphabet = LetterClasses(
            names, _decisions(array(members["classes"], "classes", len(names)))
        )
    else:
        alphabet = ListedSets(frozenset(names), listed)
    if alphabet.letters != listed.letters:
        raise Malformed("its letters are not those of its names")
    return alphabet


def _decisions(layers: list[Any]) -> list[list[tuple[int, int]]]:
    decisions = []
    nodes = 1
    for layer in layers:
        pairs = [array(pair, "a decision", 2) for pair in array(layer, "a layer of classes", nodes)]
        targets = {integer(node, "a node", 0, MOST_CLASSES) for pair in pairs for node in pair}
        nodes = len(targets)
        if max(targets) >= nodes:
            raise Malformed("a node of classes is never reached")
        decisions.append([(absent, present) for absent, present in pairs])
    return decisions
