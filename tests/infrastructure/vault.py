"""A real Vault of our own, on loopback, that keeps everything in memory."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hvac

from tests.infrastructure.host import LOOPBACK, MissingPart, free_port, launch


class Vault:
    def __init__(self, address: str, root_token: str, unseal_key: str) -> None:
        self.address, self.root_token, self._unseal_key = address, root_token, unseal_key
        self.client = hvac.Client(address, root_token)

    def token(self, policy: str) -> str:
        """A new token with this policy alone."""
        self.client.sys.create_or_update_acl_policy(name := secrets.token_hex(8), policy)
        return self.client.auth.token.create(policies=[name])["auth"]["client_token"]

    @contextmanager
    def sealed(self) -> Iterator[None]:
        self.client.sys.seal()
        try:
            yield
        finally:
            self.client.sys.submit_unseal_key(self._unseal_key)


@contextmanager
def private_vault() -> Iterator[Vault]:
    """A new, unsealed server, with the transit engine at `transit`."""
    if not (program := shutil.which("vault")):
        raise MissingPart("Vault: `vault` is not on PATH. conda-forge has it.")
    listen, token = f"{LOOPBACK}:{free_port()}", secrets.token_hex(16)
    options = ["-dev", "-dev-no-store-token", f"-dev-listen-address={listen}", f"-dev-root-token-id={token}"]
    with tempfile.TemporaryDirectory(prefix="memvet-vault-") as folder:
        log = Path(folder) / "server.log"
        process = launch(
            [program, "server", *options], log, lambda: "Root Token" in log.read_text(), env={"HOME": folder}
        )
        try:
            vault = Vault(f"http://{listen}", token, log.read_text().split("Unseal Key: ")[1].split()[0])
            vault.client.sys.enable_secrets_engine("transit")
            yield vault
        finally:
            process.kill()
            process.wait()
