"""Decodes one object's JSON into its typed view, and words the errors for bad input."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, inspect
from msgspec.structs import replace

from kuberth.objects.device_versions import as_v1, is_outdated
from kuberth.objects.errors import InputError
from kuberth.objects.kinds import VIEWS
from kuberth.objects.meta import Fields, GroupKind, Metadata, Object, Source
from kuberth.objects.pod import Pod
from kuberth.objects.pod_decoder import PodDecoder
from kuberth.objects.sharing import SharedParts

T = TypeVar("T")

SNAKE_CASE = "fields must be in camelCase; the Python client's sanitize_for_serialization does that"

_VERSIONS = {"autoscaling": "v2", "keda.sh": "v1alpha1"}
_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_FIRST_FIELDS = re.compile(rb'\{\s*+"apiVersion": ?"[\w./-]++",\s*+"kind": ?"\w++"')


class _Outline(Fields, frozen=True):
    """The fields that every object has."""

    api_version: str = ""
    kind: str = ""
    metadata: Metadata = Metadata()


_outline = msgspec.json.Decoder(_Outline).decode


class Decoder:
    """Turns objects' JSON into typed views. Use one for a whole input, so that pods share parts."""

    def __init__(self, capacity: int = 4096) -> None:
        """Parts are shared among `capacity` objects at a time, which bounds the memory kept."""
        self._shared = SharedParts(capacity)
        self._pod = PodDecoder(self._shared).decode
        self._last_was_pod = True

    def __call__(self, raw: Raw, where: str = "") -> Object:
        """Return the object's view, or a plain Object for a kind without one.

        A fault raises InputError, whose message starts with `where`.
        """
        source = Source(where, raw)
        try:
            # Pods come in long runs, and are most of any input.
            if self._last_was_pod and (pod := self._pod(raw, source)):
                return pod
        except msgspec.ValidationError:
            pass  # It may not be a pod at all.
        try:
            obj = self._decode(raw, source)
        except msgspec.ValidationError:
            obj = self._decode_leniently(source)
        self._last_was_pod = type(obj) is Pod
        return obj

    def _decode(self, raw: Raw, source: Source) -> Object:
        if obj := _decode_by_first_fields(raw, source):
            if obj.metadata.uid:
                self._shared.share_object(obj)
            return obj
        outline = _outline(raw)
        if outline.kind == "Pod" and (pod := self._pod(raw, source)):
            return pod
        bare = Object(outline.api_version, outline.kind, outline.metadata, source)
        view = _view(bare)
        if view is Object:
            return bare
        if is_outdated(bare.api_version, bare.kind):
            return self._decode_leniently(source)
        if not bare.api_version:
            if "api_version" in _fields(raw):
                raise bare.error("api_version", SNAKE_CASE)
            return self(with_type(source.raw, api_version_of(view), bare.kind), source.where)
        return replace(_decoder(view).decode(raw), source=source)  # type: ignore[no-any-return]

    def _decode_leniently(self, source: Source) -> Object:
        """Retry a refused object as leniently as Go decodes, and name whatever is still wrong."""
        data = plain(source.raw, source.where)
        bare = _bare(data, source)
        data.pop("<source>", None)
        if is_outdated(bare.api_version, bare.kind):
            return self(_converted(bare, data), source.where)
        view = _view(bare)
        try:
            raw = Raw(msgspec.json.encode(_as_go_reads(data, _shape(view))))
            _decoder(view).decode(raw)  # In one piece, so that a fault comes with its whole path.
            return self._decode(raw, source)
        except msgspec.ValidationError as error:
            if view is Object:
                return bare  # A fault in a kind that we do not read changes no answer.
            raise InputError(f"{bare.describe()}: {_explain(error)}") from None


def _converted(bare: Object, data: dict[str, Any]) -> Raw:
    try:
        return Raw(msgspec.json.encode(as_v1(data)))
    except ValueError as error:
        raise InputError(f"{bare.describe()}: {error}") from None


def _decode_by_first_fields(raw: Raw, source: Source) -> Object | None:
    """Decode in one pass an object that starts with its type, as those from kubectl do.

    Return None for a pod, and whenever the general way must decide.
    """
    start = _FIRST_FIELDS.match(raw)
    known = start and _typed_decoder(start[0])
    if not known:
        return None
    api_version, kind, decode = known
    try:
        obj = decode(raw)
    except msgspec.ValidationError:
        return None
    if obj.kind != kind or obj.api_version != api_version:  # A repeated key overrides the first.
        return None
    return replace(obj, api_version=api_version, kind=kind, source=source)


@lru_cache(maxsize=256)
def _typed_decoder(start: bytes) -> tuple[str, str, Callable[[Raw], Object]] | None:
    named = _outline(start + b"}")
    if is_outdated(named.api_version, named.kind):
        return None
    try:
        view = _view_named(named.api_version, named.kind)
    except ValueError:
        return None
    return None if view in (Object, Pod) else (named.api_version, named.kind, _decoder(view).decode)


def from_manifest(manifest: dict[str, Any], where: str = "") -> Object:
    """Return the view of an object that is given as plain data. `where` starts any error."""
    return Decoder()(Raw(msgspec.json.encode(manifest)), where)


def convert(value: Any, target: type[T], context: str) -> T:
    """Return plain data as a typed value, or raise an InputError that starts with `context`."""
    try:
        return msgspec.convert(_as_go_reads(value, _shape(target)), target)
    except msgspec.ValidationError as error:
        raise InputError(f"{context}: {_explain(error)}") from None


def plain(raw: Raw | bytes, context: str) -> Any:
    """Return JSON as dicts and lists, or raise an InputError that starts with `context`.

    It can fail for an object that has a view, since it also decodes the fields that views skip.
    """
    try:
        return msgspec.json.decode(raw)
    except msgspec.ValidationError as error:
        raise InputError(f"{context}: {_explain(error)}") from None
    except RecursionError:
        raise InputError(f"{context}: is nested too deeply") from None


def with_type(raw: Raw, api_version: str, kind: str) -> Raw:
    """Return the object's JSON with its `apiVersion` and `kind` set to these."""
    names = {"apiVersion": api_version, "kind": kind}
    return Raw(msgspec.json.encode(names | _fields(raw) | names))


def api_version_of(view: type[Object]) -> str:
    """Return the current `apiVersion` of a view's kind, such as `apps/v1`."""
    group = view.GROUP_KIND.group
    return f"{group}/{_VERSIONS.get(group, 'v1')}".lstrip("/")


@cache
def _decoder(target: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(target)


def _bare(data: Any, source: Source) -> Object:
    """Return a plain Object with only the type and name, however wrong the rest may be."""
    context = source.where or "object"
    if not isinstance(data, dict):
        raise InputError(f"{context}: expected a Kubernetes object, got {_found(data)}")
    names = convert({key: data.get(key) for key in ("apiVersion", "kind")}, Object, context)
    meta = data["metadata"] if isinstance(data.get("metadata"), dict) else {}
    named = Metadata(name=str(meta.get("name") or ""), namespace=str(meta.get("namespace") or ""))
    return replace(names, metadata=named, source=source)


def _view(bare: Object) -> type[Object]:
    try:
        return _view_named(bare.api_version, bare.kind)
    except ValueError as error:
        raise InputError(f"{bare.describe()}: {error}") from None


@lru_cache(maxsize=1024)
def _view_named(api_version: str, kind: str) -> type[Object]:
    """Return a kind's view, or Object. A near miss raises ValueError, lest it be skipped."""
    group, _, version = api_version.rpartition("/")
    view = VIEWS.get(GroupKind(group, kind))
    if "." in group and not group.endswith(".k8s.io"):
        return view or Object  # Other projects have a Service, a Job and a Node of their own.
    major = "v[12]" if group == "autoscaling" else "v1"
    if view and re.fullmatch(rf"{major}((alpha|beta)\d)?" if group else "v1", version):
        return view
    views = {known.kind.lower(): view for known, view in VIEWS.items()}
    if not re.fullmatch(r"[\w-]*", kind, re.A):
        raise ValueError(f"kind: {kind[:60]!a} may hold only ASCII letters and digits")
    if kind.lower().endswith("list") or not (meant := _closest(kind.lower(), list(views))):
        return Object
    view = views[meant]
    if kind != view.GROUP_KIND.kind:
        raise ValueError(f"kind: there is no such kind; did you mean {view.GROUP_KIND.kind}?")
    if api_version:
        raise ValueError(f"apiVersion: {api_version} has no {kind}; use {api_version_of(view)}")
    return view


def _closest(word: str, known: list[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word[:100], known, n=1, cutoff=0.85)), None)


# msgspec is quick, but strict about nulls and terse about faults. What follows runs only after
# it has refused an object: a walk over the data, guided by the type that the data should have.

_NOUNS: dict[type, str] = {
    dict: "a mapping",
    list: "a list",
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}
_JSON_TYPES: dict[type[inspect.Type], type] = {
    inspect.StructType: dict,
    inspect.DictType: dict,
    inspect.ListType: list,
    inspect.VarTupleType: list,
    inspect.StrType: str,
    inspect.DateTimeType: str,
    inspect.IntType: int,
    inspect.FloatType: float,
    inspect.BoolType: bool,
}
_REWORDED = {
    r"Object missing required field `(.*)`": r"\1: is required",
    r"Object contains unknown field `(.*)`": r"\1: is not a known field",
    r"Expected `(?:str|array)` of length >= 1": "must not be empty",
    r"Expected `(?:int|float)` >= (.*)": r"must be at least \1",
    r"Expected `(?:int|float)` <= (.*)": r"must be at most \1",
    r"Invalid RFC3339 .*|Expected `datetime` .*": "expected a time such as 2025-01-31T12:00:00Z",
}


_shape: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def _as_go_reads(value: Any, shape: inspect.Type, path: str = "") -> Any:
    """Leave out null fields, read other nulls as empty values, and read 3.0 as 3."""
    if isinstance(shape, inspect.LiteralType):
        return _one_of("" if value is None else value, shape.values, path)
    options = shape.types if isinstance(shape, inspect.UnionType) else (shape,)
    wanted = [_JSON_TYPES.get(type(each)) for each in options if type(each) is not inspect.NoneType]
    if value is None and len(wanted) == len(options) and wanted[-1]:
        value = 0 if int in wanted else wanted[-1]()
    elif type(value) is float and value.is_integer() and int in wanted:
        value = int(value)
    found = float if type(value) is int and int not in wanted else type(value)
    if found in _NOUNS and found not in wanted and None not in wanted:
        raise _fault(path, _mismatch(value, wanted))
    fitting = [each for each in options if _JSON_TYPES.get(type(each)) in (found, None)]
    match [each for each in fitting if type(each) is not inspect.NoneType]:
        case [inspect.StructType(fields=fields)]:
            shapes = {field.encode_name: field.type for field in fields}
            return {
                key: _as_go_reads(item, shapes[key], f"{path}.{key}") if key in shapes else item
                for key, item in value.items()
                if item is not None
            }
        case [inspect.DictType(value_type=inner)]:
            return {key: _as_go_reads(item, inner, f"{path}[{key}]") for key, item in value.items()}
        case [inspect.CollectionType(item_type=inner)] if found is list:
            return [_as_go_reads(item, inner, f"{path}[{n}]") for n, item in enumerate(value)]
        case [inspect.LiteralType(values=allowed)] if value is not None:
            return _one_of(value, allowed, path)
    return value


def _one_of(value: Any, allowed: tuple[Any, ...], path: str) -> Any:
    if value not in allowed:
        choices = ", ".join(str(choice) for choice in allowed if choice != "")
        raise _fault(path, f"expected one of {choices}, got {_found(value)}")
    return value


def _mismatch(value: Any, wanted: list[Any]) -> str:
    nouns = [_NOUNS[each] for each in wanted if each is not int or float not in wanted]
    problem = f"expected {' or '.join(nouns)}, got {_found(value)}"
    if str in wanted and isinstance(value, int | float):
        return f"{problem}; put it in quotes"
    return problem


def _found(value: Any) -> str:
    if isinstance(value, dict | list):
        return _NOUNS[type(value)]
    text = msgspec.json.encode(value[:60] if isinstance(value, str) else value).decode()
    return {bool: "the boolean ", int: "the number ", float: "the number "}.get(
        type(value), ""
    ) + text


def _fault(path: str, problem: str) -> msgspec.ValidationError:
    return msgspec.ValidationError(f"{problem} - at `${path}`")


def _explain(error: msgspec.ValidationError) -> str:
    problem, _, path = str(error).partition(" - at `$")
    path = path.rstrip("`").lstrip(".")
    for pattern, wording in _REWORDED.items():
        if known := re.fullmatch(pattern, problem):
            problem = known.expand(wording)
    if own := re.fullmatch(r"([\w.]+(?:\[.*?\])?): (.*)", problem):
        path, problem = f"{path}.{own[1]}".lstrip("."), own[2]
    return f"{path}: {problem}" if path else problem
