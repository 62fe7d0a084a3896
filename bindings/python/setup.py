# SPDX-License-Identifier: MIT
"""Builds libtimewheel into the extension, from the checkout or from an sdist's copy of it."""
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.sdist import sdist

HERE = Path(__file__).resolve().parent
IS_SDIST = (HERE / "libtimewheel").is_dir()
TOP = HERE / "libtimewheel" if IS_SDIST else HERE.parents[1]
LIBRARY = sorted(path for pattern in ("lib/*.[ch]", "engine/*.[ch]", "wheel.[ch]", "include/**/*.h")
                 for path in TOP.glob(pattern))


def version() -> str:
    source = HERE / "PKG-INFO" if IS_SDIST else TOP / "chardev.c"
    return str(re.findall(r'^(?:Version: |MODULE_VERSION\(")([\w.]+)', source.read_text(), re.M)[0])


def require(found: object, what: str, package: str) -> None:
    if not found:
        sys.exit(f"timewheel needs {what}. On Debian or Ubuntu: sudo apt install {package}")


def glib(option: str) -> list[str]:
    require(shutil.which("pkg-config"), "pkg-config", "pkg-config libglib2.0-dev")
    done = subprocess.run(["pkg-config", option, "glib-2.0"], capture_output=True, text=True)
    require(done.returncode == 0, "GLib's headers", "libglib2.0-dev")
    return done.stdout.split()


class BuildWithLibrary(build_ext):
    def build_extension(self, extension: Extension) -> None:
        require(shutil.which(self.compiler.compiler_so[0]), "a C compiler", "build-essential")
        require(Path(sysconfig.get_path("include"), "Python.h").exists(), "Python's headers",
                "python3-dev")
        extension.sources += [str(path) for path in LIBRARY if path.suffix == ".c"]
        extension.depends += map(str, [*LIBRARY, *HERE.glob("src/*.h")])
        extension.include_dirs += [str(TOP / folder) for folder in (".", "lib", "include/uapi")]
        extension.extra_compile_args += ["-std=gnu11", "-D_GNU_SOURCE", "-fvisibility=hidden",
                                         "-D_FILE_OFFSET_BITS=64", "-D_TIME_BITS=64",
                                         "-Wno-sign-compare", *glib("--cflags")]
        extension.extra_link_args += glib("--libs")
        super().build_extension(extension)


class SdistWithLibrary(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        for path in *LIBRARY, TOP / "LICENSES/MIT":
            copy = Path(base_dir, "libtimewheel", path.relative_to(TOP))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)


setup(version=version(), license="MIT",
      ext_modules=[Extension("timewheel._core", sorted(map(str, Path("src").glob("*.c"))))],
      cmdclass={"build_ext": BuildWithLibrary, "sdist": SdistWithLibrary})
