# SPDX-License-Identifier: MIT
# Runs: all on host
"""The Java package, built from a git URL outside the checkout."""
from go_package import REPOSITORY, check_the_shop
from guest import TOP
from named import OnServers


class JavaFromGit(OnServers):
    def test_java_installs_from_git(self) -> None:
        check_the_shop(self, self.shell(f"""T=$PWD; (cd {TOP} {REPOSITORY})
            git clone -q file://$T/repository source
            make -s -C source java-install CFLAGS=-O0 MAVEN_REPOSITORY=$T/maven
            cp source/bindings/java/examples/Shop.java . && rm -rf source
            java -cp maven/timewheel/timewheel/*/*[0-9].jar Shop.java""", shell="bash -e"))
