"""Master keys that never leave HashiCorp Vault: the versions of one key of its transit engine."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import hvac
from hvac.exceptions import Forbidden, InvalidPath, InvalidRequest, VaultError
from hvac.utils import get_token_from_env
from requests import RequestException
from requests.adapters import HTTPAdapter

from memvet.errors import InvalidInput, Unavailable
from memvet.ledger.master_keys import WrappedKey
from memvet.schemas.custody import TransitKey

# As Vault begins its ciphertexts, before the version.
_PREFIX = "vault:v"
_BATCH = 1000
_TIMEOUT_SECONDS = 10
_MOST_CONNECTIONS = 64


class _Missing(Unavailable):
    """Vault has no such key or engine: it may be the wrong one, or be half restored."""


class TransitKeys:
    """`MasterKeys` in Vault. It keeps no data key, and raises `Unavailable` when Vault does not answer."""

    def __init__(self, key: TransitKey) -> None:
        self.key, self._seeds = key, dict[int, bytes]()
        self._file_key = f"{key.name}-file"  # Never rotated, so that the key file need not change.
        self._client = hvac.Client(key.address, timeout=_TIMEOUT_SECONDS, namespace=key.namespace)
        self._client.session.mount(key.address, HTTPAdapter(pool_maxsize=_MOST_CONNECTIONS))
        self._transit = self._client.secrets.transit

    def ids(self) -> list[str]:
        return [f"{_PREFIX}{version}" for version in self._versions()]

    def wrap(self, keys: Sequence[bytes]) -> list[WrappedKey]:
        plain = [{"plaintext": b64encode(key).decode()} for key in keys]
        sealed = self._batched(self._transit.encrypt_data, plain, "ciphertext")
        return [WrappedKey(text.rpartition(":")[0], text.encode()) for text in sealed]

    def unwrap(self, keys: Iterable[WrappedKey]) -> list[bytes]:
        sealed = [{"ciphertext": key.wrapped.decode()} for key in keys]
        return [b64decode(text) for text in self._batched(self._transit.decrypt_data, sealed, "plaintext")]

    def require(self, master_id: str | None) -> None:
        """Vault knows every version that is not retired, and says so of one that is when it is used."""

    def operator_seeds(self) -> list[bytes]:
        versions = self._versions()
        for version in set(versions) - set(self._seeds):
            message = b64encode(b"memvet operator").decode()
            answer = self._call(self._transit.generate_hmac, hash_input=message, key_version=version)
            self._seeds[version] = b64decode(answer["data"]["hmac"].rpartition(":")[2])
        return [self._seeds[version] for version in versions]

    def exists(self) -> bool:
        try:
            self._versions()
        except _Missing:
            return False
        return True

    def create(self) -> None:
        """Make the two keys in Vault, unless they are there."""
        for name in (self.key.name, self._file_key):
            self._call(self._transit.create_key, name)

    def rotate(self) -> None:
        self._call(self._transit.rotate_key)

    def retire_before(self, master_id: str) -> None:
        version = int(master_id.removeprefix(_PREFIX))
        # hvac refuses the two together.
        self._call(self._transit.update_key_configuration, min_encryption_version=version)
        self._call(self._transit.update_key_configuration, min_decryption_version=version)
        self._call(self._transit.trim_key, min_version=version)

    def seal_file(self, document: str) -> str:
        plain = b64encode(document.encode()).decode()
        return str(
            self._call(self._transit.encrypt_data, self._file_key, plaintext=plain)["data"]["ciphertext"]
        )

    def unseal_file(self, sealed: str) -> bytes:
        return b64decode(
            self._call(self._transit.decrypt_data, self._file_key, ciphertext=sealed)["data"]["plaintext"]
        )

    def _versions(self) -> range:
        state = self._call(self._transit.read_key)["data"]
        return range(state["latest_version"], state["min_decryption_version"] - 1, -1)

    def _batched(self, request: Callable[..., Any], items: list[dict[str, str]], field: str) -> Iterator[str]:
        for start in range(0, len(items), _BATCH):
            answer = self._call(request, batch_input=items[start : start + _BATCH])
            yield from (result[field] for result in answer["data"]["batch_results"])

    def _call(self, request: Callable[..., Any], name: str | None = None, **fields: Any) -> Any:
        name, vault = name or self.key.name, f"Vault at {self.key.address}"
        # Read each time, because Vault Agent replaces the token's file before it expires.
        self._client.token = get_token_from_env() or ""
        try:
            return request(name, mount_point=self.key.mount, **fields)
        except Forbidden:
            raise Unavailable(
                f"{vault} refuses this for {self.key.mount}/{name}. Check VAULT_TOKEN, its expiry and its policy."
            ) from None
        except (InvalidPath, InvalidRequest) as error:
            # Only a refused ciphertext is no outage. Any other 4xx would tell a client not to send its write again.
            fault = InvalidInput if _batch_errors(error) else _Missing
            raise fault(f"{vault} cannot use {self.key.mount}/{name}: {_cause(error)}.") from None
        except VaultError as error:
            raise Unavailable(f"{vault} is unavailable: {_cause(error)}.") from None
        except RequestException as error:
            raise Unavailable(f"{vault} is unavailable: {type(error).__name__}.") from None


def _cause(error: VaultError) -> str:
    """Give Vault's own reasons alone: the rest of a batch's answer has data keys in it."""
    reasons = {*(error.errors or ()), *_batch_errors(error)}
    said = "; ".join(" ".join(reason.split()).rstrip(".") for reason in sorted(reasons))
    return said or type(error).__name__


def _batch_errors(error: VaultError) -> list[str]:
    answer: Any = error.json or {}
    results = (answer.get("data") or {}).get("batch_results", ())
    return [result["error"] for result in results if "error" in result]
