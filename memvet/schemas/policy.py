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
    verified_days: Span = Field(default=365, description="How long a verified memory can be recalled.")
    stated_days: Span = Field(default=180, description="How long a stated memory can be recalled.")
    claim_days: Span = Field(default=30, description="How long a claim can be recalled.")
    working_hours: Span = Field(
        default=12, description="How long a memory of kind `working` can be recalled."
    )
    history_days: Annotated[float, Field(ge=0, le=36500)] = Field(
        default=90,
        description="How long expired or replaced content stays, for `--as-of` and for the undo of a rollback.",
    )
    quarantined_days: Span = Field(
        default=30, description="How long a held candidate or a withheld passage waits for a person."
    )
    rejected_days: Span = Field(default=30, description="How long a rejection's redacted excerpt stays.")


class Retention(Model):
    """How long copies outside the ledger last."""

    candidates_days: Span = Field(default=7, description="How long the candidates topic keeps a record.")
    quarantined_days: Span = Field(default=30, description="How long the quarantined topic keeps a record.")
    rejected_days: Span = Field(default=30, description="How long the rejected topic keeps a record.")
    decisions_days: Span = Field(default=30, description="How long the decisions topic keeps a record.")
    backups_days: Span = Field(
        default=35, description="How long you keep backups. memvet deletes none: this is your word."
    )


class Limits(Model):
    """The readers stop at the defaults, so a policy can only lower these."""

    candidate_bytes: int = Field(default=32768, gt=0, le=32768, description="The size of a candidate.")
    json_depth: int = Field(default=16, gt=1, le=16, description="How deeply its JSON may nest.")
    parents: int = Field(
        default=MAX_PARENTS, ge=0, le=MAX_PARENTS, description="How many memories it may derive from."
    )


class Costs(Model):
    read: Points = Field(
        default=1, description="A recall. It is charged to its run, and never refused for that."
    )
    run_add: Points = Field(default=2, description="A new memory of scope `run`.")
    run_update: Points = Field(default=3, description="Any change to one.")
    user_add: Points = Field(default=10, description="A new memory of scope `user`.")
    user_update: Points = Field(default=15, description="Any change to one.")
    agent_add: Points = Field(default=20, description="A new memory of scope `agent`.")
    agent_update: Points = Field(default=25, description="Any change to one.")
    tenant_add: Points = Field(default=25, description="A new memory of scope `tenant`.")
    tenant_update: Points = Field(default=30, description="Any change to one.")
    global_add: Points = Field(default=50, description="A new memory of scope `global`.")
    global_update: Points = Field(default=50, description="Any change to one.")
    verified_delete: Points = Field(default=25, description="Deleting a verified memory.")
    pinned_update: Points = Field(default=50, description="A pin, or a change to a pinned memory.")


class Allowance(Model):
    mode: BudgetMode = Field(
        default="enforce",
        description="`enforce` rejects a write over budget, and `observe` only adds a remark.",
    )
    run: Points = Field(
        default=100,
        description="The points that a writer has for each run. A write with no `run_id` counts only against `hourly`.",
    )
    hourly: Points = Field(
        default=20000, description="The points that it has each hour in each tenant, whatever runs it names."
    )


class Budgets(Allowance):
    costs: Costs = Field(
        default=Costs(),
        description="What each operation costs. Where several prices apply, the highest counts.",
    )
    reservation_minutes: Span = Field(default=10, description="How long reserved points are set aside.")
    writers: dict[str, Allowance] = Field(
        default={},
        description="A writer's own allowance, by its name. A key that it leaves out follows `budgets`, not the default.",
    )

    def of(self, writer: str) -> Allowance:
        own = self.writers.get(writer)
        return self if own is None else self.model_copy(update=own.model_dump(exclude_unset=True))


class Listed(Model):
    """One line of the processing register."""

    owner: str | None = Field(default=None, description="Who answers for it, for the processing register.")
    lawful_basis: str | None = Field(default=None, description="Why it may be processed, for that register.")
    retention_days: Span | None = Field(
        default=None,
        description="The longest that its memories can be recalled. Their content then stays for "
        "`lifetimes.history_days` more.",
    )
    roles: tuple[str, ...] | None = Field(
        default=None,
        description="The recall roles that may recall it. Unset: anyone. A subject's export and link leave it "
        "out by default.",
    )


class Check(Model):
    """A deterministic test of a typed value, by which a memory may be promoted."""

    key: str = Field(description="The `key` that the memory must have.")
    one_of: tuple[JsonValue, ...] | None = Field(
        default=None, description="The value must equal one of these."
    )
    pattern: re.Pattern[str] | None = Field(
        default=None, description="The value must be text that matches this whole."
    )
    minimum: float | None = Field(default=None, description="The value must be a number no lower.")
    maximum: float | None = Field(default=None, description="The value must be a number no higher.")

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

    lifetimes: Lifetimes = Field(
        default=Lifetimes(),
        description="How long memories, and what is kept of other candidates, stay in the ledger.",
    )
    outcomes: dict[str, Outcome] = Field(
        default={},
        description="Another outcome for a reason code that allows it, such as `{special.no_consent: rejected}`.",
    )
    secrets: Literal["reject", "mask"] = Field(
        default="reject",
        description="What to do with a credential. `mask` admits the text with `[label]` in its place. Only "
        "`text` can be masked.",
    )
    identifiers: Literal["reject", "mask"] = Field(
        default="reject", description="The same for a card, bank, passport or other identity number."
    )

    @field_validator("outcomes")
    @classmethod
    def _only_tunable_codes(cls, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
        tunable = [code for code, rule in RULES.items() if rule.tunable]
        if fixed := sorted(set(outcomes) - set(tunable)):
            raise ValueError(f"{', '.join(fixed)} cannot be set; these can: {', '.join(tunable)}")
        return outcomes


class Rules(CategoryRules):
    """What a tenant may override, and so all that one decision needs."""

    limits: Limits = Field(
        default=Limits(), description="The largest candidate. A policy can only lower these."
    )
    budgets: Budgets = Field(default=Budgets(), description="How much a writer may write, in risk points.")
    purposes: dict[str, Listed] | None = Field(
        default=None, description="The purposes that may be used. Once it is given, any other is refused."
    )
    # Left out when empty, so that a policy without labels keeps its version.
    purpose_labels: dict[str, dict[Language, Label]] = Field(
        default={},
        exclude_if=lambda labels: not labels,
        description="What people read in place of a purpose's id, by language: "
        "`{lost_luggage: {en: Lost luggage, fr: Bagages perdus}}`. It allows and refuses nothing.",
    )
    kinds: dict[Kind, Listed] | None = Field(
        default=None,
        description="The kinds that may be used. Once it is given, any other is refused. An entry is as in "
        "`purposes`, without `labels`.",
    )
    categories: dict[str, Listed] | None = Field(
        default=None,
        description="The categories that may be used. Once it is given, any other is refused, though a candidate may "
        "still name none. An entry is as in `purposes`, without `labels`.",
    )
    category_overrides: dict[str, CategoryRules] = Field(
        default={}, description="By category, other `lifetimes`, `outcomes`, `secrets` and `identifiers`."
    )
    limit_keys: tuple[str, ...] = Field(
        default=(),
        description="The keys under which a system's typed value may set a limit. Nobody else may write them. "
        "Under any other key, a system's value is rejected if its key or a name inside it speaks of a"
        " limit or ceiling, in any letter case. A bare `limit` or `ceiling` below the value's top "
        "level does not count.",
    )
    checks: dict[str, Check] = Field(
        default={},
        description="Named tests of a typed value, by which a memory can be promoted. Each needs `key` and at "
        "least one condition.",
    )
    special_roles: tuple[str, ...] | None = Field(
        default=None, description="The roles that may recall `special` memories. Unset: anyone."
    )
    # Left out when unset, so that a policy from before it keeps its version.
    approvals: Approvals | None = Field(
        default=None,
        exclude_if=lambda approvals: approvals is None,
        description="What needs a second person.",
    )
    recall_global: bool = Field(default=True, description="Whether the tenant sees `global` memories.")
    recall_across_languages: bool = Field(
        default=False, description="Whether a recall that names a language sees the others too."
    )


class Policy(Rules):
    retention: Retention = Field(
        default=Retention(),
        description="How long copies outside the ledger last. These give the dates on an erasure's receipt, and the "
        "retention of a topic that memvet creates. It never alters one that exists: `memvet doctor` names any that "
        "keeps records too long.",
    )
    detection: DetectionSettings = Field(
        default=DetectionSettings(),
        description="Your own additions to the detectors. The built-in rules always run.",
    )
    tenants: dict[str, Rules] = Field(
        default={},
        description="By tenant, any other key but `retention` and `detection`. Maps merge key by key, and lists "
        "are replaced.",
    )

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
