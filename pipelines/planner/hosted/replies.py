"""The replies that the model is held to. A strict schema has no defaults, and its order is the order of thought."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from pipelines.planner.brief import Brief
from pipelines.planner.plan import Action, Method
from pipelines.scene import PRESETS
from pipelines.scene.fields import Number, Whole


class _Reply(BaseModel):
    """Keys are forbidden in the schema, as strict mode demands, but a server that adds some anyway does no harm."""

    model_config = ConfigDict(allow_inf_nan=False, json_schema_extra={"additionalProperties": False})


class SubjectPart(_Reply):
    proposal: Whole
    name: str
    material: str


class TargetPart(SubjectPart):
    pass


class Subject(SubjectPart):
    size_m: Number
    parts: list[SubjectPart] = Field(max_length=6)


class Target(TargetPart):
    size_m: Number
    parts: list[TargetPart] = Field(max_length=6)


class Reasons(_Reply):
    complexity: str
    materials: str
    shape: str
    environment: str


class Column(_Reply):
    width: Number
    caption: str


class Row(_Reply):
    height: Number
    columns: list[Column] = Field(min_length=1, max_length=4)


class PlanReply(_Reply):
    seen: str
    interaction: str
    reasons: Reasons
    method: Method
    action: Action
    subject: Subject
    target: Target | None
    support: Whole | None
    water: bool
    view: Number
    width_m: Number
    rows: list[Row] = Field(min_length=1, max_length=4)
    placement: str
    region: Whole

    def as_decisions(self) -> dict[str, Any]:
        """The split ratio is written here from the rows, so it cannot disagree with the captions."""
        columns = [",".join(f"{column.width:g}" for column in row.columns) for row in self.rows]
        rows = [
            f"{row.height:g}" + (f",({widths})" if len(row.columns) > 1 else "")
            for row, widths in zip(self.rows, columns, strict=True)
        ]
        return self.model_dump(exclude={"seen", "rows", "placement"}) | {
            "split_ratio": "; ".join(rows) if len(rows) > 1 else columns[0],
            "captions": [column.caption for row in self.rows for column in row.columns],
        }


class StillReply(_Reply):
    comparison: str
    best: Whole


def plan_schema(brief: Brief) -> dict[str, Any]:
    """A server that obeys it can name only materials that exist, and only proposals of the right picture."""
    schema = PlanReply.model_json_schema()
    kinds, fields = schema["$defs"], schema["properties"]
    for role, survey in ("Subject", brief.foreground), ("Target", brief.background):
        for kind in role, f"{role}Part":
            kinds[kind]["properties"]["proposal"] = _among(proposal.number for proposal in survey.proposals)
            kinds[kind]["properties"]["material"]["enum"] = list(PRESETS)
    fields["support"] = {"anyOf": [kinds["Target"]["properties"]["proposal"], {"type": "null"}]}
    if not brief.background.proposals:
        fields["support"] = fields["target"] = {"type": "null"}
        del kinds["Target"], kinds["TargetPart"]
    return schema


def still_schema(count: int) -> dict[str, Any]:
    schema = StillReply.model_json_schema()
    schema["properties"]["best"] = _among(range(1, count + 1))
    return schema


def _among(numbers: Iterable[int]) -> dict[str, Any]:
    return {"type": "integer", "enum": list(numbers)}
