# SPDX-License-Identifier: MIT
# Runs: test on host
# Needs: java
"""The Java package as a user gets it: by the words of its manual, with no network."""
import re
import shutil
from pathlib import Path

from go_package import check_the_shop
from guest import TOP
from named import OnServers

DEBIAN_REPOSITORY = Path("/usr/share/maven-repo")
POM = """<project><modelVersion>4.0.0</modelVersion>
    <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
    <properties><maven.compiler.source>17</maven.compiler.source>
        <maven.compiler.target>17</maven.compiler.target></properties>
    <dependencies>{dependency}</dependencies><build><plugins>{plugins}</plugins></build>
</project>"""
NETTY_JAR = "/usr/share/java/netty-common.jar"
NETTY = """<dependency><groupId>io.netty</groupId><artifactId>netty-common</artifactId>
    <version>debian</version></dependency>"""
SWAPPED = """class Swapped { public static void main(String[] arguments) {
    io.netty.util.Timer timer = new timewheel.netty.WheelTimer();
    timer.newTimeout(timeout -> { System.out.println("due"); System.exit(0); },
                     10, java.util.concurrent.TimeUnit.MILLISECONDS);
} }"""
MANUAL = """import java.time.*; import timewheel.*;
class Manual {{
    static byte[] payload = {{}};
    static void cancelOrder(String key) {{ System.out.println("cancelled " + key); }}
    static void first() {{ {first} }}
    public static void main(String[] arguments) throws Exception {{
        try (Wheel wheel = Wheel.open("orders")) {{ {on_call} }}
        {testing}
    }}
}}"""


def snippet(having: str) -> str:
    blocks = re.findall(r"^```\w+\n(.*?)^```", (TOP / "docs/java.md").read_text(), re.M | re.S)
    return str(next(block for block in blocks if having in block))


def debian_plugin(name: str) -> str:
    pom = max(DEBIAN_REPOSITORY.glob(f"org/apache/maven/plugins/{name}/[0-9]*/*.pom"))
    return f"<plugin><artifactId>{name}</artifactId><version>{pom.parent.name}</version></plugin>"


class JavaProject(OnServers):
    def install_beside_the_shop(self) -> Path:
        """Returns the repository."""
        repository = Path("repository").resolve()
        self.run_program(["make", "-C", TOP, "java-install", f"MAVEN_REPOSITORY={repository}"])
        Path("src/main/java").mkdir(parents=True)
        shutil.copy(TOP / "bindings/java/examples/Shop.java", "src/main/java")
        return repository


class JavaPackage(JavaProject):
    def test_java_builds_in_a_maven_project(self) -> None:
        repository = self.install_beside_the_shop()
        self.shell(f"cp -rs {DEBIAN_REPOSITORY}/* repository")
        Path("src/main/java/Swapped.java").write_text(SWAPPED)
        ours = snippet("<dependency>")
        both = ours + ours.replace("timewheel</artifactId>", "timewheel-netty</artifactId>") + NETTY
        Path("pom.xml").write_text(POM.format(dependency=both, plugins="".join(
            debian_plugin(f"maven-{name}-plugin") for name in ("resources", "compiler"))))
        self.shell(f"MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn -q --offline "
                   f"-Dmaven.repo.local={repository} compile")
        jar = min(repository.glob("timewheel/timewheel/*/*[0-9].jar"))
        check_the_shop(self, self.shell(f"java -cp target/classes:{jar} Shop"))
        jar = min(repository.glob("timewheel/timewheel-netty/*/*[0-9].jar"))
        self.assertEqual(self.shell(f"java -cp target/classes:{jar}:{NETTY_JAR} Swapped"), "due\n")

    def test_java_runs_what_the_manual_shows(self) -> None:
        """The first example never ends, so it is only compiled."""
        self.tool("create orders")
        self.tool("-w orders set remind:1001 0")
        receipt = self.report("-w orders watch -n 1")["receipt"]
        self.tool(f"-w orders bury remind:1001 {receipt} --error refused")
        Path("Manual.java").write_text(MANUAL.format(
            first=snippet(".run()"), on_call=snippet("reviveAll"), testing=snippet("drain")))
        self.assertRegex(self.shell(f"java -cp {TOP}/build/java/timewheel.jar Manual.java"),
                         r"remind:1001 Optional\[refused]\n.*outcome=DEAD.*\ncancelled order:1001")
        self.assertEqual(self.report("-w orders get remind:1001")["state"], "due")
