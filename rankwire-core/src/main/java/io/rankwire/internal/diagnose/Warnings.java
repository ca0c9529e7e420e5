package io.rankwire.internal.diagnose;

import java.util.logging.ConsoleHandler;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogManager;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;

/**
 * Prints warnings on stderr, or if the program has set up logging, gives them to the {@link System.Logger} named {@code
 * io.rankwire}. Left as it comes, that logger would put a line with a date and a class before each.
 */
public final class Warnings {
    private static final String LOGGER = "io.rankwire";

    private Warnings() {}

    public static void log(String message) {
        // A logging framework has a shutdown hook of its own, and may have closed its handlers already.
        if (!isJvmExiting() && isLoggingConfigured()) {
            System.getLogger(LOGGER).log(System.Logger.Level.WARNING, message);
        } else {
            System.err.println("WARNING: " + message);
        }
    }

    /** Asked for each warning, as a program may set up its logging at any time. */
    private static boolean isLoggingConfigured() {
        return switch (System.LoggerFinder.getLoggerFinder()
                .getClass()
                .getModule()
                .getName()) {
            case "java.base" -> false;
            case "java.logging" -> JavaLogging.isConfigured();
            case null, default -> true;
        };
    }

    private static boolean isJvmExiting() {
        try {
            Runtime.getRuntime().removeShutdownHook(Thread.currentThread());
            return false;
        } catch (IllegalStateException exiting) {
            return true;
        }
    }

    /** A class of its own, as a runtime may lack the module {@code java.logging}. */
    private static final class JavaLogging {
        private static final String FORMAT = "java.util.logging.SimpleFormatter.format";

        /** Returns false if a warning would go only to the JDK's console handler, in the JDK's format. */
        static boolean isConfigured() {
            Logger logger = Logger.getLogger(LOGGER);
            if (!logger.isLoggable(Level.WARNING) || logger.getFilter() != null) {
                return true;
            }
            for (; logger.getParent() != null; logger = logger.getParent()) {
                if (logger.getHandlers().length > 0 || !logger.getUseParentHandlers()) {
                    return true;
                }
            }
            Handler[] handlers = logger.getHandlers();
            return handlers.length != 1 || !isDefault(handlers[0]);
        }

        private static boolean isDefault(Handler handler) {
            return handler.getClass() == ConsoleHandler.class
                    && handler.getLevel().intValue() <= Level.WARNING.intValue()
                    && handler.getFilter() == null
                    && handler.getFormatter().getClass() == SimpleFormatter.class
                    && System.getProperty(FORMAT) == null
                    && LogManager.getLogManager().getProperty(FORMAT) == null;
        }
    }
}
