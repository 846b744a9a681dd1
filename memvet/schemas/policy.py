"""The policy file. It is configuration: no candidate can change it."""

import hashlib
import json
import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from memvet.schemas.candidate import MAX_PARENTS
from memvet.schemas.detection import DetectionSettings
from memvet.schemas.reasons import RULES
from memvet.schemas.vocabulary import ANY, NO_TENANT, Kind, Label, Language, Model, Outcome

Span = Annotated[float, Field(gt=0, le=36500)]
Points = Annotated[int, Field(ge=0)]
BudgetMode = Literal["enforce", "observe"]
ApprovalKind = Literal["revocation", "rollback", "erasure", "promotion", "policy"]


class Lifetimes(Model):
    verified_days: Span = 365
    stated_days: Span = 180
    claim_days: Span = 30
    working_hours: Span = 12
    history_days: Annotated[float, Field(ge=0, le=36500)] = 90
    quarantined_days: Span = 30
    rejected_days: Span = 30


class Retention(Model):
    """How long copies outside the ledger last."""

    candidates_days: Span = 7
    quarantined_days: Span = 30
    rejected_days: Span = 30
    decisions_days: Span = 30
    backups_days: Span = 35


class Limits(Model):
    """The readers stop at the defaults, so a policy can only lower these."""

    candidate_bytes: int = Field(default=32768, gt=0, le=32768)
    json_depth: int = Field(default=16, gt=1, le=16)
    parents: int = Field(default=MAX_PARENTS, ge=0, le=MAX_PARENTS)


class Costs(Model):
    read: Points = 1
    run_add: Points = 2
    run_update: Points = 3
    user_add: Points = 10
    user_update: Points = 15
    agent_add: Points = 20
    agent_update: Points = 25
    tenant_add: Points = 25
    tenant_update: Points = 30
    global_add: Points = 50
    global_update: Points = 50
    verified_delete: Points = 25
    pinned_update: Points = 50


class Allowance(Model):
    mode: BudgetMode = "enforce"
    run: Points = 100
    hourly: Points = 20000


class Budgets(Allowance):
    costs: Costs = Costs()
    reservation_minutes: Span = 10
    writers: dict[str, Allowance] = {}

    def of(self, writer: str) -> Allowance:
        own = self.writers.get(writer)
        return self if own is None else self.model_copy(update=own.model_dump(exclude_unset=True))


class Listed(Model):
    """One line of the processing register."""

    owner: str | None = None
    lawful_basis: str | None = None
    retention_days: Span | None = None
    roles: tuple[str, ...] | None = Field(default=None, description="Who may recall it. Unset: anyone.")


class Purpose(Listed):
    """One purpose of the processing register."""

    # Left out when empty, so that a policy without labels keeps its version.
    labels: dict[Language, Label] = Field(
        default={},
        exclude_if=lambda labels: not labels,
        description="What people read in place of its id, by language: `{en: Lost luggage, fr: Bagages perdus}`.",
    )


class Check(Model):
    """A deterministic test of a typed value, by which a memory may be promoted."""

    key: str
    one_of: tuple[JsonValue, ...] | None = None
    pattern: re.Pattern[str] | None = None
    minimum: float | None = None
    maximum: float | None = None

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if (self.one_of, self.pattern, self.minimum, self.maximum) == (None, None, None, None):
            raise ValueError("a check needs one_of, pattern, minimum or maximum")
        return self


class Approvals(Model):
    """What needs a second person."""

    required: tuple[ApprovalKind, ...] = Field(
        default=(),
        description="What waits for a second person. `revocation` covers `revoke` and `writers revoke`, and "
        "`rollback` covers `undo` too. `erasure` covers `erase`, `tenants offboard`, lifting a "
        "legal hold that keeps something, and rejecting a contested memory; a subject's own "
        "Delete then contests the memory. `promotion` covers `promote`. `policy` covers `policy "
        "activate` and `--policy`, and `erasure` in any tenant implies it. Any of them covers "
        "`import`.",
    )
    hours: float = Field(default=24, gt=0, le=720, description="How long a request waits for them.")


class CategoryRules(Model):
    """What a category may override."""

    lifetimes: Lifetimes = Lifetimes()
    outcomes: dict[str, Outcome] = {}
    secrets: Literal["reject", "mask"] = "reject"
    identifiers: Literal["reject", "mask"] = "reject"

    @field_validator("outcomes")
    @classmethod
    def _only_tunable_codes(cls, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
        tunable = [code for code, rule in RULES.items() if rule.tunable]
        if fixed := sorted(set(outcomes) - set(tunable)):
            raise ValueError(f"{', '.join(fixed)} cannot be set; these can: {', '.join(tunable)}")
        return outcomes


class Rules(CategoryRules):
    """What a tenant may override, and so all that one decision needs."""

    limits: Limits = Limits()
    budgets: Budgets = Budgets()
    purposes: dict[str, Purpose] | None = None
    kinds: dict[Kind, Listed] | None = None
    categories: dict[str, Listed] | None = None
    category_overrides: dict[str, CategoryRules] = {}
    limit_keys: tuple[str, ...] = ()
    checks: dict[str, Check] = {}
    special_roles: tuple[str, ...] | None = None
    # Left out when unset, so that a policy from before it keeps its version.
    approvals: Approvals | None = Field(default=None, exclude_if=lambda approvals: approvals is None)
    recall_global: bool = True
    recall_across_languages: bool = False


class Policy(Rules):
    retention: Retention = Retention()
    detection: DetectionSettings = DetectionSettings()
    tenants: dict[str, Rules] = {}

    @cached_property
    def document(self) -> dict[str, Any]:
        """What the file says, without the defaults."""
        return self.model_dump(mode="json", exclude_unset=True)

    @cached_property
    def version(self) -> str:
        """A hash of the settings and the defaults beneath them, whatever the file's layout."""
        meaning = self.model_dump(mode="json", exclude={"tenants"})
        overrides = {name: self.rules(name).model_dump(mode="json") for name in self.tenants}
        return hashlib.sha256(json.dumps([meaning, overrides], sort_keys=True).encode()).hexdigest()[:16]

    def rules(self, tenant: str, category: str | None = None) -> Rules:
        """The rules in force: the file's, then the tenant's, then the category's."""
        rules = self._overridden(self, self.tenants.get(tenant))
        return self._overridden(rules, rules.category_overrides.get(category or ""))

    def second_person(self, tenant: str) -> set[ApprovalKind]:
        """Give what needs a second person in a tenant or, for `*`, in any."""
        every = [self.rules(name) for name in ([NO_TENANT, *self.tenants] if tenant == ANY else [tenant])]
        return {kind for rules in every if rules.approvals for kind in rules.approvals.required}

    def needs_approval_for(self, successor: "Policy") -> bool:
        """Say whether a second person must approve this change. Dropping a requirement always needs one.

        So does any change where an erasure does: shorter lives, or stricter rules and a rescan, destroy content too.
        """
        tenants = {NO_TENANT, *self.tenants, *successor.tenants}
        return successor.version != self.version and (
            not self.second_person(ANY).isdisjoint({"policy", "erasure"})
            or any(self.second_person(tenant) - successor.second_person(tenant) for tenant in tenants)
        )

    @cached_property
    def _merged(self) -> dict[tuple[int, int], Rules]:
        return {}

    def _overridden(self, base: Rules, override: CategoryRules | None) -> Rules:
        if override is None:
            return base
        pair = (id(base), id(override))
        if pair not in self._merged:
            settings = base.model_dump(exclude_unset=True, include=set(Rules.model_fields))
            self._merged[pair] = Rules.model_validate(
                _merge(settings, override.model_dump(exclude_unset=True))
            )
        return self._merged[pair]


def _merge(base: dict[str, Any], override: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, part in override.items():
        both_maps = isinstance(part, dict) and isinstance(base.get(name), dict)
        merged[name] = _merge(base[name], part) if both_maps else part
    return merged
