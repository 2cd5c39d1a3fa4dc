"""Which changes to a server's tools can break a caller. What cannot be shown safe, does."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from evaluation.mcp_check.records import ToolChange, ToolVerdict
from evaluation.values import identity
from evaluation.wording import quoted

_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties", "minContains")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties", "maxContains")
# Rules that are compared whole: any new or changed one may refuse what used to pass.
_WHOLE = (
    *("pattern", "format", "multipleOf", "uniqueItems", "contains", "propertyNames"),
    *("allOf", "oneOf", "anyOf", "not", "if", "then", "else", "$ref", "$dynamicRef"),
    *("prefixItems", "additionalItems", "unevaluatedItems", "unevaluatedProperties"),
    *("patternProperties", "dependencies", "dependentRequired", "dependentSchemas"),
)
_PROSE = ("title", "description", "examples", "$comment", "default")
_TYPES = frozenset({"null", "boolean", "integer", "number", "string", "array", "object"})


def tool_changes(before: list[ToolVerdict], after: list[ToolVerdict]) -> list[ToolChange]:
    old, new = ({tool.name: tool for tool in side} for side in (before, after))
    changes = []
    for name in old | new:
        if name not in new:
            changes.append(ToolChange(name, True, "was removed"))
        elif name not in old:
            changes.append(ToolChange(name, False, "is new"))
        elif identity(old[name].definition) != identity(new[name].definition):
            breaks = dict.fromkeys(_breaks(old[name], new[name]))
            changes += [ToolChange(name, True, what) for what in breaks]
            if not breaks:
                changes.append(ToolChange(name, False, _harmless(old[name], new[name])))
    return changes


def _harmless(old: ToolVerdict, new: ToolVerdict) -> str:
    if old.verdict != "valid":
        return f"changed, and was {old.verdict} before"
    before, after = old.definition, new.definition
    keys = [key for key in before | after if before.get(key) != after.get(key)]
    return f"changed its {', '.join(keys)}"


def _breaks(old: ToolVerdict, new: ToolVerdict) -> Iterator[str]:
    if old.verdict != "valid":
        return
    if new.verdict != "valid":
        yield f"was valid, and is now {new.verdict}"
        return
    before, after = old.definition["inputSchema"], new.definition["inputSchema"]
    yield from _Fit(before, after, is_input=True).gaps(before, after, "input")
    before, after = old.definition.get("outputSchema"), new.definition.get("outputSchema")
    if before is not None and after is None:
        yield "output: its schema was removed"
    elif before is not None:
        yield from _Fit(after, before, is_input=False).gaps(after, before, "output")


@dataclass
class _Fit:
    """Whether all that one side may send is still taken by the other.

    Old callers send input to the new schema; the new server sends output to old callers.
    """

    sent_root: Any
    taken_root: Any
    is_input: bool
    open_pairs: set[tuple[int, int]] = field(default_factory=set)

    def gaps(self, sent: Any, taken: Any, place: str) -> list[str]:
        pair = (id(sent), id(taken))
        if sent is False or pair in self.open_pairs:  # Schemas may refer to themselves.
            return []
        if taken is False:
            return [f"{place}: {'is no longer allowed' if self.is_input else 'may now appear'}"]
        self.open_pairs.add(pair)
        try:
            sources = _branches(sent, self.sent_root)
            targets = _branches(taken, self.taken_root)
            return [gap for source in sources for gap in self._best(source, targets, place)]
        finally:
            self.open_pairs.discard(pair)

    def _best(self, sent: dict[str, Any], targets: list[dict[str, Any]], place: str) -> list[str]:
        """The gaps to the nearest of the choices that take this type."""
        fitting = [target for target in targets if _types(sent) <= _types(target)]
        if not fitting:
            kind = sent.get("type", "any type")
            return [f"{place}: {'no longer takes' if self.is_input else 'may now be'} {kind}"]
        return min((list(self._rule_gaps(sent, target, place)) for target in fitting), key=len)

    def _rule_gaps(self, sent: dict[str, Any], taken: dict[str, Any], place: str) -> Iterator[str]:
        values, allowed = _values(sent), _values(taken)
        if allowed is not None and (
            values is None or not set(map(identity, values)) <= set(map(identity, allowed))
        ):
            yield self._changed(place, "the allowed values", values, allowed)
        for key in (*_LOWER, *_UPPER, *_WHOLE):
            if key in taken and not self._keeps(key, sent.get(key), taken[key]):
                yield self._changed(place, key, sent.get(key), taken[key])
        if sent.get("type", "array") == "array" and "items" in taken:
            items = sent.get("items", True)
            if not isinstance(items, list) and not isinstance(taken["items"], list):
                yield from self.gaps(items, taken["items"], f"{place}[]")
            elif not self._keeps("items", items, taken["items"]):
                yield self._changed(place, "items", items, taken["items"])
        if sent.get("type", "object") == "object":
            yield from self._property_gaps(sent, taken, place)

    def _property_gaps(
        self, sent: dict[str, Any], taken: dict[str, Any], place: str
    ) -> Iterator[str]:
        ours, theirs = sent.get("properties", {}), taken.get("properties", {})
        removed = [key for key in ours if key not in theirs]
        if not self.is_input:
            removed = [key for key in theirs if key not in ours]
        yield from (f"{place}.{key}: was removed" for key in removed)
        for key in taken.get("required", []):
            if key not in sent.get("required", []) and key not in removed:
                what = "is now required" if self.is_input else "may now be absent"
                yield f"{place}.{key}: {what}"
        for key in ours:
            if key in theirs:
                yield from self.gaps(ours[key], theirs[key], f"{place}.{key}")
        if "additionalProperties" in taken:
            others = sent.get("additionalProperties", True)
            yield from self.gaps(others, taken["additionalProperties"], f"{place}.*")

    def _keeps(self, key: str, sent: Any, taken: Any) -> bool:
        if key in (*_LOWER, *_UPPER) and {type(sent), type(taken)} <= {int, float}:
            return bool(sent >= taken if key in _LOWER else sent <= taken)
        if key == "uniqueItems" and not taken:
            return True
        return identity(_inlined(sent, self.sent_root)) == identity(
            _inlined(taken, self.taken_root)
        )

    def _changed(self, place: str, what: str, sent: Any, taken: Any) -> str:
        shown = ["none" if side is None else quoted(side) for side in (sent, taken)]
        before, after = shown if self.is_input else shown[::-1]
        how = f"from {before} to {after}" if before != after else "inside"
        return f"{place}: {what} changed {how}"


def _branches(schema: Any, root: Any, depth: int = 0) -> list[dict[str, Any]]:
    """A schema as plain choices of one type each, with local references followed."""
    if not isinstance(schema, dict):
        return [] if schema is False else [{}]
    for key in ("$ref", "anyOf", "type") if depth < 20 else ():
        choices = schema.get(key)
        if key == "$ref":
            choices = None if (target := _target(choices, root)) is None else [target]
        elif key == "type":
            choices = [{"type": kind} for kind in choices] if isinstance(choices, list) else None
        rest = {k: v for k, v in schema.items() if k != key and k not in _PROSE}
        if choices and all(isinstance(c, dict) and _can_merge(c, rest) for c in choices):
            return [b for choice in choices for b in _branches(rest | choice, root, depth + 1)]
    return [schema]


def _can_merge(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return all(one[key] == other[key] for key in one.keys() & other.keys())


def _target(reference: Any, root: Any) -> Any:
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    for step in reference.split("/")[1:]:
        if isinstance(root, list):
            root = {str(index): item for index, item in enumerate(root)}
        key = step.replace("~1", "/").replace("~0", "~")
        root = root.get(key) if isinstance(root, dict) else None
    return root


def _inlined(rule: Any, root: Any, within: tuple[str, ...] = ()) -> Any:
    """A rule with what it refers to, since an unchanged `$ref` may point at a changed schema."""
    if isinstance(rule, list):
        return [_inlined(item, root, within) for item in rule]
    if isinstance(rule, dict):
        prose = [key for key in ("title", "description") if isinstance(rule.get(key), str)]
        return {k: _inlined(v, root, within) for k, v in rule.items() if k not in prose}
    if isinstance(rule, str) and rule.startswith("#") and rule not in within:
        # An anchor is not looked up, so the whole schema stands for it.
        target = _target(rule, root)
        return [rule, _inlined(root if target is None else target, root, (*within, rule))]
    return rule


def _types(schema: dict[str, Any]) -> frozenset[str]:
    kind = schema.get("type", list(_TYPES))
    kinds = frozenset(kind if isinstance(kind, list) else [kind])
    return kinds | {"integer"} if "number" in kinds else kinds


def _values(schema: dict[str, Any]) -> list[Any] | None:
    return [schema["const"]] if "const" in schema else schema.get("enum")
