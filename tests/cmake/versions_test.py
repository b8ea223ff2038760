"""A compiler, CMake or library that is too old is named before anything is built."""

import os
import subprocess

from program import ROOT, ProgramTest, main

CHECK = f"""cmake_minimum_required(VERSION 3.22)
include("{ROOT}/cmake/versions.cmake")
pm_check_compiler()
pm_check_libraries()
pm_stop_at_version_problems()
"""


class VersionsTest(ProgramTest):
    def header(self, name, prefix, major, minor):
        self.write(name, f"#define {prefix}_MAJOR    {major}\n#define {prefix}_MINOR {minor}\n")

    def run_command(self, *command, status, **options):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **options)
        self.log = " ".join((done.stdout + done.stderr).split())  # CMake wraps its messages.
        self.assertEqual(done.returncode, status, self.log)

    def check(self, *libraries, gcc="12.2.0", status=0):
        flags = [f"-D{name}_INCLUDE_DIR={self.folder}" for name in libraries]
        flags += ["-DCMAKE_CXX_COMPILER_ID=GNU", f"-DCMAKE_CXX_COMPILER_VERSION={gcc}"]
        self.run_command("cmake", *flags, "-P", self.write("check.cmake", CHECK), status=status)

    def test_every_problem_is_in_one_message_with_what_to_do(self):
        self.header("hwy/highway.h", "HWY", 0, 16)
        self.header("xxhash.h", "XXH_VERSION", 0, 7)
        self.check("hwy", "xxhash", gcc="11.4.0", status=1)
        self.assert_logged(
            "Found GCC 11.4.0, but needs 12 or later.",
            "Found Highway 0.16, but needs 1.0 or later.",
            "Found xxHash 0.7, but needs 0.8 or later.",
            "Ubuntu 22.04 is too old",
            "micromamba create -f environment.yml",
        )

    def test_later_versions_pass_quietly_wherever_their_macros_are(self):
        self.write("hwy/highway.h", "")
        self.header("hwy/base.h", "HWY", 1, 2)
        self.header("oneapi/dnnl/dnnl_version.h", "DNNL_VERSION", 2, 10)
        self.check("hwy", "dnnl")
        self.assertEqual(self.log, "")

    def test_an_untried_or_unreadable_version_is_mentioned_and_allowed(self):
        self.header("oneapi/dnnl/dnnl_version.h", "DNNL_VERSION", 2, 2)
        self.check("hwy", "dnnl")
        self.assert_logged("oneDNN 2.2, but none before 2.6", "Highway could not be read")

    def test_dev_refuses_an_old_cmake(self):
        # dpkg-query says that every package is installed, so that apt is left alone.
        for name, output in (("cmake", "cmake version 3.9.6"), ("dpkg-query", "ii")):
            (self.folder / self.write(name, f"#!/bin/sh\necho {output}\n")).chmod(0o755)
        environment = os.environ | {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        self.run_command(ROOT / "dev", "build", status=1, env=environment)
        self.assert_logged("found CMake 3.9.6, but needs 3.22 or later", "docs/install.md")


if __name__ == "__main__":
    main()
