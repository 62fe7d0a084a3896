# SPDX-License-Identifier: MIT
# Runs: all on host
"""The Go package as a user gets it, with no network."""
import os
import re
import subprocess
import tempfile
import unittest

from guest import TOP

MODULE, VERSION = "timewheel.invalid/timewheel.git", "v0.1.0"
REPOSITORY = f"""
    git init -q --bare $T/repository
    repository="git --git-dir $T/repository --work-tree ."
    $repository add -A
    $repository -c user.name=test -c user.email= commit -qm test
    $repository tag {VERSION}"""
# In a new module, with an empty module cache.
GET_AND_RUN = f"""
    export GOMODCACHE=$T/modules GONOSUMDB={MODULE} GOFLAGS="$GOFLAGS -modcacherw"
    mkdir $T/shop; cp bindings/go/examples/shop/{{main,shop}}.go $T/shop; cd $T/shop
    go mod init shop; go get {MODULE}/bindings/go@{VERSION}; go run ."""


def check_the_shop(test: unittest.TestCase, output: str) -> None:
    test.assertEqual(len(re.findall("^cancelled", output, re.M)), 3, output)
    test.assertIn("(flaky) at attempt 3", output)
    test.assertRegex(output, r"(?m)^dead .*\(poison\)")


class GoPackage(unittest.TestCase):
    def shell(self, script: str, status: int = 0) -> str:
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(["bash", "-ec", f". bindings/go/environment\n{script}"], cwd=TOP,
                                  env={**os.environ, "T": folder}, text=True,
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def test_go_includes_every_c_source(self) -> None:
        self.shell("""echo 'If these differ, run bindings/go/internal/clib/generate.'
            bindings/go/internal/clib/generate $T
            diff -x '*.go' -x generate $T bindings/go/internal/clib""")

    def test_go_installs_from_a_zip(self) -> None:
        check_the_shop(self, self.shell(f"""{REPOSITORY}
            file=$T/proxy/{MODULE}/@v/{VERSION}
            install -D go.mod $file.mod
            echo '{{"Version": "{VERSION}"}}' >$file.info
            git -C $T/repository archive --prefix {MODULE}@{VERSION}/ -o $file.zip {VERSION}
            export GOPROXY=file://$T/proxy {GET_AND_RUN}"""))

    def test_go_installs_from_git(self) -> None:
        check_the_shop(self, self.shell(f"""{REPOSITORY}
            export GOPRIVATE={MODULE} GIT_CONFIG_GLOBAL=$T/gitconfig
            config="git config --file $T/gitconfig"
            $config protocol.allow never
            $config protocol.file.allow always
            $config url.file://$T/repository.insteadOf https://{MODULE.removesuffix(".git")}
            {GET_AND_RUN}"""))

    def test_go_names_a_missing_package(self) -> None:
        with_no_glib = """printf '%s\\n' '#!/bin/bash' \\
                'exec cc "${@/#-I*glib-2.0*/-I/nonexistent}"' >$T/cc
            chmod +x $T/cc; export CC=$T/cc"""
        for setting, advice in [(with_no_glib, "install libglib2.0-dev"),
                                ("export CGO_ENABLED=0", "build_essential")]:
            self.assertIn(advice, self.shell(f"{setting}\ngo build ./bindings/go || exit 9", 9))
