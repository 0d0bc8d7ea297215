"""Mutual TLS for a Dask cluster. One private file admits its scheduler, workers and studies."""

import ipaddress
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from engine.errors import InputError

if TYPE_CHECKING:
    from distributed import Security

ROLES = ("scheduler", "worker", "client")


def require_dask() -> None:
    try:
        import cryptography  # noqa: F401
        import distributed  # noqa: F401
    except ImportError as error:
        raise InputError(
            "A cluster needs the cluster extra. In gairl's folder: pip install '.[cluster]'"
        ) from error


def default_certificate() -> Path:
    return platformdirs.user_config_path("gairl") / "cluster.pem"


def write_certificate(path: Path) -> None:
    """Write a self-signed certificate and its key, which only their owner can read."""
    require_dask()
    from distributed import Security

    made = Security.temporary()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise InputError(
            f"{path} already exists, and a cluster may be using it. Remove it to make another."
        ) from None
    with os.fdopen(descriptor, "w") as file:
        file.write(made.tls_ca_file + made.tls_client_key)


def checked_certificate(given: Path | None) -> Path:
    require_dask()
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    path = given or default_certificate()
    if not path.is_file():
        raise InputError(
            f"There is no certificate {path}. Make one with `gairl cluster certificate`, "
            "and copy it to every machine of the cluster."
        )
    if path.stat().st_mode & 0o077:
        raise InputError(
            f"Other users can open {path}, and it lets them run code as you. "
            "Make it private with chmod 600, or make another if they may have read it."
        )
    try:
        load_pem_private_key(content := path.read_bytes(), None)
        expiry = x509.load_pem_x509_certificate(content).not_valid_after_utc
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a file from `gairl cluster certificate`.") from error
    if expiry < datetime.now(UTC):
        raise InputError(
            f"{path} expired on {expiry:%Y-%m-%d}. Remove it, make another with "
            "`gairl cluster certificate`, and copy that to every machine of the cluster."
        )
    return path.absolute()


def server_environment(certificate: Path) -> dict[str, str]:
    """Dask's settings for a scheduler or a worker that answers only the certificate's holders."""
    files = ["CA_FILE", *(f"{role.upper()}__{part}" for role in ROLES for part in ("CERT", "KEY"))]
    return {
        **{f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(certificate) for name in files},
        "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True",
        # Dask always opens an HTTP port, which asks for no certificate. It is left with no pages.
        "DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES": "[]",
        "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
    }


def client_security(address: str, certificate: Path | None) -> "Security":
    """Dask's security settings for a scheduler. An unsafe address raises InputError at once."""
    require_dask()
    from distributed import Security

    check_private(address)
    if not address.startswith("tls://"):
        if certificate:
            raise InputError("--certificate would have no effect without a tls:// address.")
        return Security(require_encryption=False)
    own = Security(require_encryption=True)  # from the user's Dask configuration
    configured = own.get_tls_config_for_role("client")
    if certificate is None and configured["ca_file"] and configured["cert"]:
        return own
    file = str(checked_certificate(certificate))
    return Security(
        require_encryption=True, tls_ca_file=file, tls_client_cert=file, tls_client_key=file
    )


def check_private(address: str) -> None:
    """Raise InputError unless a scheduler there uses TLS, or is closed to other machines."""
    scheme, host = _parse(address)
    if not (address.startswith("tls://") or (scheme == "tcp" and _is_loopback(host))):
        raise InputError(
            f"Without TLS, anyone who can reach a scheduler at {address} can run code as you. "
            "Start it with `gairl cluster scheduler`, and give its tls:// address."
        )


def address_towards(scheduler: str) -> str:
    """This machine's address on the network by which it reaches the scheduler."""
    from distributed.utils import get_ip

    return get_ip(_parse(scheduler)[1])


def _parse(address: str) -> tuple[str, str]:
    """An address's scheme and host, as Dask reads them."""
    from distributed.comm.addressing import parse_address, parse_host_port

    try:
        scheme, place = parse_address(address)
        return scheme, parse_host_port(place)[0]
    except ValueError as error:
        raise InputError(f"A scheduler's address is tls://HOST:PORT, not '{address}'.") from error


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
