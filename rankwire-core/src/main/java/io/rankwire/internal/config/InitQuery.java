package io.rankwire.internal.config;

import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;

/**
 * An init method, split into its address and the values of a query such as PyTorch's {@code ?rank=0&world_size=2}. A
 * question mark without one of PyTorch's keys after it may be part of a file's name.
 */
record InitQuery(String address, Map<Setting, Object> values) {
    static InitQuery of(String method, String source) {
        int mark = method.lastIndexOf('?');
        String query = method.substring(mark + 1).toLowerCase(Locale.ROOT);
        boolean isFile = method.regionMatches(true, 0, "file:", 0, "file:".length());
        if (mark < 0 || (isFile && !query.matches("(.*&)?(rank|world_size|use_libuv)=.*"))) {
            return new InitQuery(method, Map.of());
        }
        Map<Setting, Object> values = new EnumMap<>(Setting.class);
        for (String parameter : query.split("&", -1)) {
            String[] pair = parameter.split("=", 2);
            // use_libuv chooses between two servers of PyTorch's that speak the same protocol.
            if (!parameter.isEmpty() && !pair[0].equals("use_libuv")) {
                Setting setting = pair[0].equals("rank") ? Setting.RANK : Setting.WORLD_SIZE;
                if (!parameter.matches("(rank|world_size)=.*") || values.containsKey(setting)) {
                    throw Setting.malformed(source, method, "an address with at most ?rank=N&world_size=N after it");
                }
                values.put(setting, setting.parse(pair[1], "the " + pair[0] + " in " + source));
            }
        }
        return new InitQuery(method.substring(0, mark), values);
    }
}
