"""Who may ask for a listing."""

from memvet.ledger.transaction import Transaction
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import NO_TENANT
from memvet.services.lifecycle.lookup import require_tenant
from memvet.services.runtime.principal import Principal


def require_listing(
    tx: Transaction, principal: Principal, tenant: str, *, every_purpose: bool = False
) -> None:
    """Require an auditor, and a tenant that their token or the ledger knows: a misspelt one would look empty."""
    principal.require(AUDITORS, tenant, every_purpose=every_purpose)
    if tenant not in (NO_TENANT, *principal.tenants):
        require_tenant(tx, tenant)
