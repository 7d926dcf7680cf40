"""`Section`: named values that are checked when made, and can become a model's parameters."""

import functools
import math
import typing
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from phugoid import paths
from phugoid.errors import InputError, suggestion
from phugoid.math import Value, is_symbolic
from phugoid.model import Model, ReadOnlyList
from phugoid.schema.faults import FaultyKeyError, first_fault
from phugoid.schema.units import KEY_UNITS
from phugoid.schema.values import Kinds, kinds_of, plain, read_value

# A parameter's bounds are closed, so an open end moves in by this much.
_OPEN_END = 1e-12
_Schema = TypeVar("_Schema", bound="Section")


class Section(BaseModel):
    """A table of a scenario, or the same keys given in Python.

    Keys and choices may be in any letter case. A number may be text in any unit that converts to
    the one its key ends in; under a key with ``offset`` in it, temperatures are differences. A
    validator reports a fault by raising `InputError` or `FaultyKeyError`.

    Where a field is a union of sections, a `Literal` key that they share, such as ``type``, tells
    them apart. A table without it is the first one that knows most of its keys.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)

    if not TYPE_CHECKING:  # checkers keep the signature that the fields give

        def __init__(self, /, **given):
            try:
                super().__init__(**given)
            except ValidationError as failure:
                where, complaint = first_fault(failure, given)
                raise InputError(f"{paths.join(type(self).__name__, where)}: {complaint}") from None

        __init__.__pydantic_base_init__ = True  # nested values are still checked in one pass

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        spellings = {key.lower(): key for key in cls.model_fields}
        table = {}
        for typed, value in given.items():
            key = typed if typed in cls.model_fields else spellings.get(str(typed).lower())
            if key is None:
                raise InputError(f"unknown key {typed!r:.60}. {_advice(str(typed), cls)}")
            if key in table:
                raise InputError(f"{key!r} is given twice. Keep one.")
            try:
                table[key] = read_value(value, key, _kinds(cls, key))
            except InputError as error:
                raise FaultyKeyError(key, str(error)) from None
        return table

    @field_validator("*", mode="before")
    @classmethod
    def _the_section_meant(cls, given: Any, info: ValidationInfo) -> Any:
        """Choose among sections first, so that a fault is told in the terms of the one meant."""
        kinds = _kinds(cls, str(info.field_name))
        forms = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)]
        if len(forms) < 2:
            return given
        if dict in kinds and isinstance(given, Mapping):
            return {key: _as_one_of(forms, x, info, key) for key, x in given.items()}
        if isinstance(given, list):
            return [_as_one_of(forms, x, info, f"[{index}]") for index, x in enumerate(given)]
        return _as_one_of(forms, given, info, "")

    def model_post_init(self, context: Any, /) -> None:
        """Lock the lists: a change in place would go unchecked, and reach copies too."""
        values = vars(self)
        for key, value in values.items():
            if type(value) is list:
                values[key] = _locked(value)

    def declared(
        self, model: Model, path: str, *, vectors: Container[str] = (), fixed: Container[str] = ()
    ) -> Self:
        """Declare each number as a parameter of a model, bounded by its valid range.

        Parameters
        ----------
        model
            The model that gets the parameters.
        path
            What their names start with: the key ``mass_kg`` becomes ``path.mass_kg``.
        vectors
            The keys of the lists to declare. Other lists stay numbers.
        fixed
            The keys that stay numbers.

        Returns
        -------
        Section
            A copy that holds the symbols, so that one formula serves numbers and models.
        """
        symbols = {}
        for key, value in self:
            declarable = list if key in vectors else float
            if isinstance(value, declarable) and key not in fixed:
                name = paths.join(path, key)
                symbols[key] = model.parameter(name, value, bounds=self.bounds(key))
        return self.model_copy(update=symbols)

    def changed(self, **values: Any) -> Self:
        """Return a copy with some values replaced, checked as a new one is.

        Parameters
        ----------
        **values
            The new values by key, as the constructor takes them: numbers in the unit that the
            key ends in, or text such as ``"12 kt"``.

        Returns
        -------
        Section
            Of the same class. The original stays as it is.

        Raises
        ------
        InputError
            If a key is unknown or a value is not valid.
        """
        return type(self)(**(self._given() | values))

    def _given(self) -> dict[str, Any]:
        """Return the values that were given, by key."""
        return {key: getattr(self, key) for key in self.model_fields_set}

    def _supplied_keys(self) -> list[str]:
        """Return the keys that were not given, but follow from others and change with them."""
        return []

    @classmethod
    def bounds(cls, key: str) -> tuple[float, float]:
        """Return the valid range of a number, or of the entries of a list.

        Parameters
        ----------
        key
            One of the section's keys.

        Returns
        -------
        tuple of float
            The least and the greatest valid value, in the unit that the key ends in; infinite
            where there is no limit. A limit that is itself not valid is moved inwards by 1e-12.
        """
        low = -math.inf
        high = math.inf
        field = cls.model_fields[key]
        for rule in (*field.metadata, *_rules(field.annotation)):
            low = max(low, getattr(rule, "ge", low), getattr(rule, "gt", -math.inf) + _OPEN_END)
            high = min(high, getattr(rule, "le", high), getattr(rule, "lt", math.inf) - _OPEN_END)
        return low, high

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        return ((key, value) for key, value in self if key in self.model_fields_set)


def _locked(entries: list[Any]) -> list[Any]:
    if entries and type(entries[0]) is list:
        return ReadOnlyList(map(_locked, entries))
    return ReadOnlyList(entries)


def validated(schema: type[_Schema], given: Any, *, folder: Path = Path()) -> _Schema:
    """Check a table against a schema. The error names the first faulty key."""
    try:
        return schema.model_validate(given, context={"folder": folder})
    except ValidationError as failure:
        where, complaint = first_fault(failure, given)
        raise InputError(f"{where}: {complaint}" if where else complaint) from None


def once(model: Model | None, name: str, formula: Value) -> Value:
    """Keep a formula of parameters in a mode, so it is worked out once and not at each step."""
    if model is not None and is_symbolic(formula):
        return model.mode(name, formula)
    return formula


@functools.cache
def _kinds(section: type[Section], key: str) -> Kinds:
    return tuple(kinds_of(section.model_fields[key].annotation))


def _rules(annotation: Any) -> Iterator[object]:
    """Yield the constraints, such as ``ge=0``, at any depth of an annotation."""
    for argument in typing.get_args(annotation):
        yield from getattr(argument, "metadata", ())
        yield from _rules(argument)


def _advice(typed: str, section: type[Section]) -> str:
    """Suggest a known key; first of all, one that differs only in its unit."""
    stem = typed.rpartition("_")[0]
    for key in section.model_fields:
        if key.removeprefix(f"{stem}_") in KEY_UNITS:
            return f'Did you mean {key!r}? Its value may be in any unit, as in "12 kt".'
    return suggestion(typed, section.model_fields)


def _as_one_of(forms: list[type[Section]], given: Any, info: ValidationInfo, path: str) -> Any:
    """Check a table as the one of several sections that it is meant to be."""
    if not isinstance(given, Mapping):
        return given
    form = _meant(forms, {str(key).lower(): value for key, value in given.items()}, path)
    try:
        return form.model_validate(given, context=info.context)
    except ValidationError as failure:
        where, complaint = first_fault(failure, given)
        raise FaultyKeyError(paths.join(path, where), complaint) from None


def _meant(forms: list[type[Section]], typed: dict[str, Any], path: str) -> type[Section]:
    """Return the section that a table names, or else the one that knows most of its keys."""
    if tag := _tag_key(forms):
        by_choice = {str(choice): form for form in forms for choice in _kinds(form, tag)}
        if tag in typed:
            choice = plain(str(typed[tag]))
            if choice not in by_choice:
                hint = suggestion(choice, by_choice)
                raise FaultyKeyError(path, f"{tag} cannot be {choice!r:.60}. {hint}")
            return by_choice[choice]
        forms = [form for form in forms if not form.model_fields[tag].is_required()]
        if not forms:
            raise FaultyKeyError(path, f"the key {tag!r} is needed. {suggestion('', by_choice)}")
    return max(forms, key=lambda form: _fit(form, typed))


def _fit(form: type[Section], typed: Container[str]) -> tuple[int, bool]:
    """Return how many of the keys a section knows; and for a tie, whether it has all it needs."""
    fields = {key.lower(): field for key, field in form.model_fields.items()}
    needed = [key in typed for key, field in fields.items() if field.is_required()]
    return sum(key in typed for key in fields), bool(needed) and all(needed)


def _tag_key(forms: list[type[Section]]) -> str | None:
    """Return the `Literal` key that tells sections apart, if they share one."""
    for key, field in forms[0].model_fields.items():
        is_shared = all(key in form.model_fields for form in forms)
        if is_shared and typing.get_origin(field.annotation) is Literal:
            return key
    return None
