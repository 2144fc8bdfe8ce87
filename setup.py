"""Builds each src/NAME.pyx as irlid._kernels.NAME.

IRLID_BOUNDSCHECK=1 makes a build that checks every array index.
"""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCES = Path("src")
CHECKED = os.environ.get("IRLID_BOUNDSCHECK") == "1"
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
    "autotestdict": False,
}


class BuildKernels(build_ext):
    def run(self) -> None:
        # Translating here, not in the call to setup(), keeps the .pyx files in the sdist.
        self.parallel = self.parallel or os.cpu_count()
        translated = cythonize(
            self.extensions,
            build_dir=self.build_temp,
            include_path=[SOURCES.as_posix()],
            compiler_directives=DIRECTIVES,
            force=self.force,
        )
        for extension, in_c in zip(self.extensions, translated, strict=True):
            extension.sources = in_c.sources
        super().run()
        # Run from the root, the folder irlid/ shadows the installed package.
        self.copy_extensions_to_source()


def kernel(source: Path) -> Extension:
    return Extension(
        f"irlid._kernels.{source.stem}",
        [source.as_posix()],
        depends=[path.as_posix() for kind in ("*.pxd", "*.h") for path in SOURCES.glob(kind)],
        include_dirs=[SOURCES.as_posix()],
        extra_compile_args=["/O2"] if sys.platform == "win32" else ["-O3", "-g0"],
    )


kernels = [kernel(source) for source in sorted(SOURCES.glob("*.pyx"))]
if not kernels:
    sys.exit("src/ holds no kernels: this source tree is incomplete")
setup(ext_modules=kernels, cmdclass={"build_ext": BuildKernels})
