# SPDX-License-Identifier: MIT
# Runs: all on host
# Needs: java
"""The manual's words for Spring and Gradle. Gradle is from conda-forge, through micromamba."""
from pathlib import Path

import java_package
import runtimes
from go_package import check_the_shop
from guest import TOP

SPRING = ["/usr/share/java/commons-logging.jar",
          *(f"/usr/share/java/spring3-{part}.jar"
            for part in ("core", "beans", "context", "aop", "expression"))]
APPLICATION = """import java.time.*; import java.util.concurrent.*; import timewheel.*;
import org.springframework.context.annotation.*; import org.springframework.stereotype.*;
class Orders {
    final CountDownLatch started = new CountDownLatch(1);
    void cancel(String key) throws InterruptedException {
        started.countDown();
        Thread.sleep(500);
        System.out.println("cancelled " + key);
    }
    public static void main(String[] arguments) throws InterruptedException {
        Class<?>[] types = {Orders.class, OrderTimeouts.class};
        try (var beans = new AnnotationConfigApplicationContext(types)) {
            beans.getBean(Wheel.class).set("order:1001", Duration.ZERO);
            beans.getBean(Orders.class).started.await();
        }
        System.out.println("closed");
    }
}
"""


class JavaFrameworks(java_package.JavaProject):
    def test_java_spring_starts_the_worker_and_waits_for_it(self) -> None:
        self.tool("create orders")
        Path("Orders.java").write_text(APPLICATION + java_package.snippet("@Bean"))
        classes = ":".join([".", f"{TOP}/build/java/timewheel.jar", *SPRING])
        output = self.shell(f"javac -cp {classes} Orders.java && java -cp {classes} Orders")
        self.assertEqual(output, "cancelled order:1001\nclosed\n")
        self.assertEqual(self.report("-w orders list"), [])

    def test_java_builds_in_a_gradle_project(self) -> None:
        gradle = runtimes.CACHE / "gradle"
        if not gradle.exists():
            self.shell(f"micromamba create -qy -p {gradle} -c conda-forge --no-deps gradle")
        repository = self.install_beside_the_shop()
        Path("settings.gradle.kts").touch()
        Path("build.gradle.kts").write_text(
            'plugins { application }\napplication { mainClass = "Shop" }\n'
            + java_package.snippet("mavenLocal"))
        check_the_shop(self, self.shell(f"{gradle}/bin/gradle -q --offline --no-daemon -g home "
                                        f"-Dmaven.repo.local={repository} run"))
