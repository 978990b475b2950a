"""Which further rows a clip counts in: its subset, its dataset, and any --group-by field."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from captionbench.harness.errors import unknown_choice
from captionbench.harness.reference import Reference

# Where clips have terms, this row pools every subset but the control.
CODE_SWITCH = "all_code_switch"
_OWN_FIELDS = ("dataset", "intent", "keyword", "language", "speaker", "subset")
_NO_VALUE = "(none)"


class Group(NamedTuple):
    field: str
    value: str

    @property
    def name(self) -> str:
        """What a row has as its `subset`."""
        return self.value if self.field == "subset" else f"{self.field}={self.value}"


def known_fields(group_by: Iterable[str], references: Iterable[Reference]) -> tuple[str, ...]:
    """As the references spell them."""
    known = sorted({*_OWN_FIELDS, *(name for clip in references for name in clip.columns)})
    by_lower_case = {name.lower(): name for name in known}
    fields = []
    for given in group_by:
        field = given if given in known else by_lower_case.get(given.lower())
        if field is None:
            raise unknown_choice("--group-by field", given, known)
        fields.append(field)
    return tuple(fields)


class Grouping:
    def __init__(self, references: Collection[Reference], group_by: tuple[str, ...]) -> None:
        fields = list(known_fields(group_by, references) if group_by else ())
        if len({clip.dataset for clip in references}) > 1:
            fields.insert(0, "dataset")
        self._fields = [field for field in dict.fromkeys(fields) if field != "subset"]

        subsets = {clip.subset for clip in references if clip.subset}
        controls = {name for name in subsets if "control" in name.lower()}
        has_terms = any(clip.terms for clip in references)
        self._pooled = subsets - controls if has_terms and len(subsets) > 1 else set()

    def groups_of(self, reference: Reference) -> list[Group]:
        groups = [Group("subset", reference.subset)] if reference.subset else []
        if reference.subset in self._pooled and reference.subset != CODE_SWITCH:
            groups.append(Group("subset", CODE_SWITCH))
        for field in self._fields:
            own = getattr(reference, field) if field in _OWN_FIELDS else None
            groups.append(Group(field, own or reference.columns.get(field) or _NO_VALUE))
        return groups
