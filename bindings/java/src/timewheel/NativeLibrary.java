// SPDX-License-Identifier: MIT

package timewheel;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Loads a native library from the jar. It uses no other class, so another jar can copy it. */
final class NativeLibrary {
    private static final String FOLDER_PROPERTY = "timewheel.tmpdir";

    private NativeLibrary() {
    }

    /** Loads META-INF/native/ARCH/libNAME.so, or throws an UnsatisfiedLinkError with a remedy. */
    static void load(String name) {
        String system = System.getProperty("os.name");
        String processor = System.getProperty("os.arch");
        String resource = "/META-INF/native/" + processor + "/lib" + name + ".so";
        Path folder = Path.of(
                System.getProperty(FOLDER_PROPERTY, System.getProperty("java.io.tmpdir")));

        try (InputStream library = NativeLibrary.class.getResourceAsStream(resource)) {
            if (library == null || !system.equals("Linux")) {
                throw new UnsatisfiedLinkError("this jar of timewheel has no library for " + system
                        + " on " + processor + "; build it with \"make java\" on Linux, on the"
                        + " kind of processor that will run it");
            }
            loadCopy(library.readAllBytes(), folder, name);
        } catch (IOException cause) {
            throw failure("timewheel cannot unpack its library in " + folder + " (" + cause
                    + "); name another folder with -D" + FOLDER_PROPERTY + "=FOLDER", cause);
        }
    }

    // The JVM gives a file to only one class loader, so each has a copy. Its mode is 0600.
    private static void loadCopy(byte[] library, Path folder, String name) throws IOException {
        Path copy = Files.createTempFile(folder, "lib" + name, ".so").toAbsolutePath();
        try {
            Files.write(copy, library);
            System.load(copy.toString());
        } catch (UnsatisfiedLinkError cause) {
            throw failure(explain(String.valueOf(cause.getMessage()), folder), cause);
        } finally {
            Files.deleteIfExists(copy);
        }
    }

    static String explain(String complaint, Path folder) {
        String remedy;
        if (complaint.contains("libglib")) {
            remedy = "install libglib2.0-0 (Debian, Ubuntu) or glib2 (Fedora)";
        } else if (complaint.contains("failed to map segment")) {
            remedy = folder + " seems to be mounted noexec; name another folder with -D"
                    + FOLDER_PROPERTY + "=FOLDER";
        } else {
            remedy = "build the jar with \"make java\" on a system like this one";
        }
        return "timewheel cannot load its library: " + remedy + " (" + complaint + ")";
    }

    private static UnsatisfiedLinkError failure(String message, Throwable cause) {
        UnsatisfiedLinkError error = new UnsatisfiedLinkError(message);
        error.initCause(cause);
        return error;
    }
}
