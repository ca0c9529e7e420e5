package io.rankwire.dist;

import io.rankwire.testing.Page;
import java.util.List;
import java.util.regex.Pattern;

/** Takes shell commands from the files that show them to users. */
final class DocumentedCommands {
    private DocumentedCommands() {}

    /** Returns the README's calls of the checkout's scripts, from its code blocks and its text. */
    static List<String> ofReadme() {
        return Pattern.compile("(?m)(?:^|`)(\\./[^`#\\n]+)")
                .matcher(new Page("README.md").text())
                .results()
                .map(match -> match.group(1).strip())
                .toList();
    }

    /** Returns the commands in the first {@code pre} element of a file under examples/. */
    static List<String> ofExample(String name) {
        return Pattern.compile("(?s)<pre>(.*?)</pre>")
                .matcher(new Page("examples/" + name).text())
                .results()
                .limit(1)
                .map(match -> match.group(1).replaceAll("\\n \\*", "\n").replace("\\\n", ""))
                .flatMap(block -> block.strip().lines().map(String::strip))
                .toList();
    }
}
