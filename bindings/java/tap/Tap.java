// SPDX-License-Identifier: MIT

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs JUnit tests and prints TAP. A method is one test, however often it is invoked. */
final class Tap implements TestExecutionListener {
    private final Map<List<String>, Boolean> passed = new LinkedHashMap<>();
    private boolean failed;

    /** Takes classes, then "--", and then the methods to run if not all. */
    public static void main(String[] arguments) {
        List<String> words = List.of(arguments);
        List<String> only = words.subList(words.indexOf("--") + 1, words.size());
        PostDiscoveryFilter wanted = test -> FilterResult.includedIf(only.isEmpty()
                || test.getSource().orElse(null) instanceof MethodSource method
                        && only.contains(method.getMethodName()));
        var request = LauncherDiscoveryRequestBuilder.request().filters(wanted)
                .configurationParameter("junit.jupiter.execution.timeout.default", "120 s");
        for (String name : words.subList(0, words.indexOf("--"))) {
            request.selectors(DiscoverySelectors.selectClass(name));
        }
        Tap tap = new Tap();
        LauncherFactory.create().execute(request.build(), tap);
        int number = 0;
        for (var test : tap.passed.entrySet()) {
            System.out.printf("%s %d - %s%n", test.getValue() ? "ok" : "not ok", ++number,
                    test.getKey().get(1));
        }
        System.exit(tap.failed || number == 0 ? 1 : 0);
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        record(test, false);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        record(test, result.getStatus() == TestExecutionResult.Status.SUCCESSFUL);
        result.getThrowable().ifPresent(fault -> fault.printStackTrace(System.out));
    }

    private void record(TestIdentifier test, boolean success) {
        if (!success) {
            failed = true;
            System.out.println("# failed: " + test.getUniqueId());
        }
        TestSource source = test.getSource().orElse(null);
        if (source instanceof MethodSource method) {
            passed.merge(List.of(method.getClassName(), method.getMethodName()), success,
                    Boolean::logicalAnd);
        }
    }
}
