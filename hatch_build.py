"""Stop an installation on an unsupported platform with one sentence, before the resolver fails on a dependency."""

import platform
import sys
import sysconfig
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.specifiers import SpecifierSet
from packaging.version import Version


def get_platform_error() -> str | None:
    """Return why ONNX Runtime, JAX or soxr has no wheel for this platform, or None if it is supported."""
    system, machine = platform.system(), platform.machine()
    if system == "Windows":
        # The interpreter's architecture, not the processor's: Windows on Arm also runs an x64 Python.
        description = sysconfig.get_platform()
        is_supported = description == "win-amd64"
    elif system == "Darwin":
        macos_version = platform.mac_ver()[0]
        description = f"macOS {macos_version} on {machine}"
        is_supported = machine == "arm64" and Version(macos_version) >= Version("14")
    else:
        libc, libc_version = platform.libc_ver()
        description = f"{system} on {machine} " + (f"with glibc {libc_version}" if libc == "glibc" else "without glibc")
        has_glibc = libc == "glibc" and Version(libc_version) >= Version("2.28")
        is_supported = has_glibc and machine in ("x86_64", "aarch64")
    if is_supported:
        return None
    return (
        "Callbox runs on Windows (x64), macOS 14 or newer (Apple silicon) and Linux (x86_64 or aarch64, "
        f"glibc 2.28 or newer), but this Python is for {description}."
    )


class PlatformCheckHook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        # uv ignores the upper bound of a package's `requires-python`.
        python_version, supported_versions = ".".join(map(str, sys.version_info[:3])), metadata["requires-python"]
        if python_version not in SpecifierSet(supported_versions):
            raise SystemExit(f"Callbox needs Python {supported_versions}, but this is Python {python_version}.")
        if error := get_platform_error():
            raise SystemExit(error)
