"""The results of ./compare, as Markdown tables and as a chart of ratios."""

import math
from dataclasses import dataclass


@dataclass
class Row:
    """One case. Times are microseconds per operation."""

    name: str
    size: int
    ours: float
    peers: dict

    def title(self):
        if self.name == "barrier":
            return self.name
        for factor, unit in (1 << 20, "MiB"), (1 << 10, "KiB"):
            if self.size and self.size % factor == 0:
                return f"{self.name} {self.size // factor} {unit}"
        return f"{self.name} {self.size} B"

    def best_peer(self):
        return min(self.peers, key=self.peers.get)

    def ratio(self):
        return self.ours / self.peers[self.best_peer()]


@dataclass
class Section:
    ranks: int
    transport: str
    memory: str
    rows: list

    def title(self):
        transport = {"shm": "Shared memory", "tcp": "TCP on loopback"}[self.transport]
        memory = {"allocated": "allocated tensors", "wrapped": "wrapped arrays"}[self.memory]
        return f"{transport}, {self.ranks} ranks, {memory}"


def markdown(sections):
    tables = []
    for section in sections:
        headings = ["Rankwire", *section.rows[0].peers, "Ratio"]
        lines = [
            f"### {section.title()}",
            "",
            f"| Case | {' | '.join(headings)} |",
            "| --- |" + " ---: |" * len(headings),
        ]
        for row in section.rows:
            times = (
                f"{micros:,.2f}" if micros < 100 else f"{micros:,.0f}" for micros in (row.ours, *row.peers.values())
            )
            lines.append(f"| {row.title()} | {' | '.join(times)} | {row.ratio():.2f} |")
        tables.append("\n".join(lines))
    return "\n\n".join(tables)


def svg(sections):
    """Draws a bar for each case, from 1 to its ratio, on a logarithmic scale."""
    width, left, right, line_height = 760, 220, 110, 17
    exponents = [math.log2(row.ratio()) for section in sections for row in section.rows]
    low, high = min(-1, math.floor(min(exponents))), max(1, math.ceil(max(exponents)))

    def x(exponent):
        return round(left + (width - left - right) * (exponent - low) / (high - low), 1)

    def text(at, y, words, style=""):
        return f"<text x='{at}' y='{y}' {style}>{words}</text>"

    bold, faint = "font-weight='bold'", "fill='#666'"
    parts = [
        text(12, 24, "Rankwire's time over the fastest peer's", f"{bold} font-size='15'"),
        text(12, 42, "Left of 1, Rankwire is faster.", faint),
        text(width - 12, 42, "Fastest peer", f"{faint} text-anchor='end'"),
    ]
    y = 42
    for section in sections:
        y += 30
        parts.append(text(12, y, section.title(), f"{bold} font-size='13'"))
        top, bottom = y + 6, y + 6 + line_height * len(section.rows)
        for exponent in range(low, high + 1):
            parts.append(f"<path d='M{x(exponent)} {top}V{bottom}' stroke='{'#ddd' if exponent else '#222'}'/>")
            label = f"1/{2**-exponent}" if exponent < 0 else 2**exponent
            parts.append(text(x(exponent), bottom + 13, label, f"{faint} text-anchor='middle'"))
        for row in section.rows:
            y += line_height
            ratio = row.ratio()
            start, end = sorted((x(0), x(math.log2(ratio))))
            colour, at, anchor = ("#0072b2", start - 4, "end") if ratio <= 1 else ("#d55e00", end + 4, "start")
            parts += [
                text(24, y + 2, row.title()),
                f"<rect x='{start}' y='{y - 8}' width='{end - start:.1f}' height='11' fill='{colour}'/>",
                text(at, y + 2, f"{ratio:.2f}", f"text-anchor='{anchor}'"),
                text(width - 12, y + 2, row.best_peer(), f"{faint} text-anchor='end'"),
            ]
        y = bottom + 10
    return "\n".join(
        [
            f"<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{y + 16}'"
            f" viewBox='0 0 {width} {y + 16}' font-family='sans-serif' font-size='11' fill='#222'>",
            "<rect width='100%' height='100%' fill='white'/>",
            *parts,
            "</svg>\n",
        ]
    )
