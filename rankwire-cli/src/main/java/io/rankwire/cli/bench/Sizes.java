package io.rankwire.cli.bench;

import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sizes in bytes, as users write and read them. */
final class Sizes {
    private static final Pattern SIZE = Pattern.compile("([0-9]{1,15}(?:\\.[0-9]{1,9})?) *(?:([kmg])i?)?b?");
    private static final List<String> UNITS = List.of("B", "KiB", "MiB", "GiB");
    private static final long MAX_BYTES = 1L << 40;

    private Sizes() {}

    /**
     * Reads a list such as {@code 4,1KiB..1MiB}, in which a range goes up by doubling.
     *
     * @param odd whether a range also has an odd number of floats about halfway between each two sizes
     */
    static List<Long> parse(String text, boolean odd) {
        SortedSet<Long> sizes = new TreeSet<>();
        for (String item : text.split(",", -1)) {
            String[] ends = item.split("\\.\\.", 2);
            long first = bytes(ends[0], text);
            long last = bytes(ends[ends.length - 1], text);
            if (first > last) {
                throw new BenchException("the sizes " + item + " go down; write " + ends[1] + ".." + ends[0]);
            }
            for (long size = first; size < last; size = Math.max(1, 2 * size)) {
                sizes.add(size);
                long between = Float.BYTES * (((size + size / 2) / Float.BYTES) | 1);
                if (odd && size < between && between < last) {
                    sizes.add(between);
                }
            }
            sizes.add(last);
        }
        return List.copyOf(sizes);
    }

    private static long bytes(String word, String list) {
        Matcher size = SIZE.matcher(word.strip().toLowerCase(Locale.ROOT));
        if (size.matches()) {
            int shift = size.group(2) == null ? 0 : 10 * (1 + "kmg".indexOf(size.group(2)));
            BigDecimal bytes = new BigDecimal(size.group(1)).multiply(BigDecimal.valueOf(1L << shift));
            if (bytes.stripTrailingZeros().scale() <= 0 && bytes.compareTo(BigDecimal.valueOf(MAX_BYTES)) <= 0) {
                return bytes.longValueExact();
            }
        }
        throw new BenchException("'" + word + "'" + (word.equals(list) ? "" : " in '" + list + "'")
                + " is not a whole number of bytes up to " + format(MAX_BYTES)
                + "; write sizes as in 4,1000,64KiB or 4..256MiB");
    }

    /** Uses the largest unit in which the size is whole. */
    static String format(long bytes) {
        int unit = bytes == 0 ? 0 : Math.min(Long.numberOfTrailingZeros(bytes) / 10, UNITS.size() - 1);
        return (bytes >> (10 * unit)) + " " + UNITS.get(unit);
    }
}
