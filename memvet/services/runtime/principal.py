"""Who acts, what they may reach, and the record of what they are shown. Every use case asks here first."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import TypeVar

from pydantic import Field

from memvet.errors import Denied, InvalidInput
from memvet.ledger.pseudonyms import spellings
from memvet.ledger.transaction import Transaction
from memvet.schemas.recall import Reader
from memvet.schemas.review import Signoff
from memvet.schemas.token import AUDITORS, READERS, SIGNED_IN, Identity, Origin, Role
from memvet.schemas.vocabulary import ANY
from memvet.schemas.writer import OPERATOR
from memvet.services.runtime.deployment import Deployment

R = TypeVar("R", bound=Reader)


class Principal(Identity):
    """A token's bearer, or whoever can open the stores. Each `require` method raises `Denied`."""

    paused_in: tuple[str, ...] = Field(
        default=(), exclude=True
    )  # The tenants in which an agent's token is stopped.
    origin: Origin = Field(default=Origin(), exclude=True)
    expires_at: datetime | None = Field(default=None, exclude=True)
    approval_id: str | None = Field(default=None, exclude=True)  # Set while an approved request runs.

    @property
    def people(self) -> set[str]:
        """All who may be behind it. Whoever has the stores is the operator, whatever name they type."""
        own = self.name.casefold().removeprefix(SIGNED_IN)
        return {own, *self.origin.people, *(() if self.token_id else (OPERATOR.name,))}

    def may_be(self, other: "Principal") -> bool:
        """Say whether one person could be acting as both."""
        return bool(
            self.people & {*other.people, *other.origin.actors} or other.people & {*self.origin.actors}
        )

    def in_each_role(self) -> list["Principal"]:
        """Give a person once for each role that their groups give. Anybody else has one."""
        return [self.model_copy(update=dict(rights)) for rights in self.origin.rights] or [self]

    def acting_as(self, roles: Collection[Role], tenant: str | None = None) -> "Principal":
        """Choose the widest of these roles that the person has in the tenant. One call never combines two roles.

        Several rules of that role for the tenant add up their purposes. With none, the principal stays as it is.
        """
        fitting = [
            role
            for role in self.in_each_role()
            if role.role in roles and (tenant is None or role.has_tenant(tenant))
        ]
        if len(fitting) < 2:
            return fitting[0] if fitting else self
        lists_tenants = tenant is None and set(roles) == set(AUDITORS)
        best = max(
            fitting,
            key=lambda role: (
                role.has_every_purpose,
                lists_tenants and role.has_every_tenant,
                role.role == "operator",
                role.role != "auditor",
                role.has_every_tenant,
            ),
        )
        purposes = dict.fromkeys(name for role in fitting if role.role == best.role for name in role.purposes)
        if tenant is None or best.reaches(purposes):
            return best
        return best.model_copy(update={"tenants": (tenant,), "purposes": tuple(purposes)})

    def reaches(self, purposes: Iterable[str]) -> bool:
        """Say whether all these purposes are the principal's. A record that names none could be of any."""
        return self.has_every_purpose or set() < set(purposes) <= set(self.purposes)

    def reaches_subject(self, tx: Transaction, tenant: str, subject: str | None) -> bool:
        """Say whether a record under this subject's pseudonym is within reach. A bound token has only its own."""
        return self.subject_id is None or subject in tx.pseudonyms.subjects(tenant, self.subject_id)

    def require(
        self, roles: tuple[Role, ...], tenant: str | None = None, *, every_purpose: bool = False
    ) -> None:
        """Require one of the roles, the tenant if one is named, and all purposes for work that spans them."""
        if self.role not in roles:
            raise Denied(f"This needs the role {' or '.join(roles)}, and the token's role is {self.role}.")
        if tenant is not None and not self.has_tenant(tenant):
            raise Denied(f"{self._label} is not for this tenant.", code="tenant")
        if tenant in self.paused_in:
            raise Denied("The token is paused in this tenant. It works again on resume.", code="paused")
        if every_purpose and not self.has_every_purpose:
            raise Denied("This reaches across purposes, so it needs a token for all of them.")

    def require_purposes(self, purposes: Iterable[str]) -> None:
        if not self.reaches(purposes):
            raise Denied(f"{self._label} is not for this purpose.", code="purpose")

    def require_reader(self, reader: R) -> R:
        """Require that the principal may read as this reader, and give the reader a bound token's subject."""
        self.require(READERS, reader.tenant_id)
        self.require_purposes([reader.purpose])
        if self.token_id and self.role != "operator" and reader.role not in (None, *self.recall_roles):
            raise Denied("The token may not recall in this role. Issue one with --recall-role.")
        if self.subject_id is None:
            return reader
        if reader.subject_id not in (None, *spellings(self.subject_id)):
            raise Denied("The token reads only about its own subject.", code="subject")
        return reader.model_copy(update={"subject_id": self.subject_id})

    def signoff(self, reason: str) -> Signoff:
        return Signoff(actor=self.name, reason=reason)

    def audit_viewing(
        self, tx: Transaction, tenant: str, what: str, record_ids: Iterable[str], actor: str | None = None
    ) -> None:
        """Log, with this transaction, that the principal is shown these records.

        A change passes its signoff's `actor`, from which the subject's id has been taken out.
        """
        if ids := list(dict.fromkeys(record_ids)):
            tx.audit(tenant, "viewed", actor or self.name, what=what, record_ids=ids)

    def log_viewing(
        self, deployment: Deployment, tenant: str, what: str, record_ids: list[str] | None
    ) -> None:
        """Log a viewing before it happens: what cannot be audited is not shown. None stands for a stream."""
        if record_ids != []:
            with deployment.write() as tx:
                tx.audit(
                    tenant, "viewed", self.name, what=what, record_ids=list(dict.fromkeys(record_ids or []))
                )

    @property
    def _label(self) -> str:
        return "The token" if self.token_id else f"The writer {self.name}"


def operator(name: str = OPERATOR.name) -> Principal:
    """Give the principal of whoever can open the stores, under the name that the audit log is to have."""
    if name.strip().lower().startswith(SIGNED_IN):
        raise InvalidInput(f"A name that begins with {SIGNED_IN} comes only from signing in.")
    return Principal(token_id="", name=name, role="operator", tenants=(ANY,), purposes=(ANY,))
