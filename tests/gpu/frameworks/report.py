"""What the framework scripts print for the runner."""

import hashlib


def print_hash(label: str, *arrays) -> None:
    """Takes NumPy arrays."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    print("hash", label, digest.hexdigest()[:16], flush=True)
