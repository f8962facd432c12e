"""What new data is compared with."""

from seaglass.data.drift import Profile
from seaglass.errors import SeaglassError
from seaglass.inference.bundle import PROFILE_FILE
from seaglass.progress import say
from seaglass.redaction import redact
from seaglass.registry.client import CHAMPION, Registry


def champion_profile(registry: Registry, name: str) -> Profile | None:
    """A broken champion must not stop the training of its replacement; the gate will raise it."""
    champion = registry.aliased(name, CHAMPION)
    try:
        return Profile.read(registry.bundle(champion).folder / PROFILE_FILE) if champion else None
    except SeaglassError as error:
        say(redact(f"Drift is not checked. {error}"), "yellow")
        return None
