"""Lesson 4: peak flips."""

from functools import lru_cache

import numpy as np
from scipy.special import bdtr

from peaklens import theme
from peaklens.model.state import State
from peaklens.views.learn.controls import Button, Control, Slider
from peaklens.views.learn.lesson import Lesson, Task
from peaklens.views.learn.plots import (
    GENE_DOTS,
    GENE_KEYS,
    SOURCE_COLORS,
    TRUTH_KEY,
    BeadPlot,
    Key,
    MarginalPlot,
    Plot,
    put,
)
from peaklens_core.deconvolution.bayes import call_histograms, posterior_of
from peaklens_core.settings import Parameters
from peaklens_core.simulation.beads import MAJOR, MINOR, Beads, draw_reads

TRUTH, SPAN = (10.4, 8.8), (7.0, 12.0)
FEWEST, MOST = 6, 80
COUNTS, OTHER_RATIOS = np.arange(FEWEST, MOST + 1), (1, 1.25, 1.5, 2, 3)
SIMULATED_COUNTS, TRIALS = (10, 20, 30, 45, 70), 300
SEARCHED_DRAWS = 500
CHANCE_KEYS = (
    Key("line", theme.METHOD_COLORS["bayes"], "formula"),
    Key("dot", theme.METHOD_COLORS["bayes"], "simulated calls"),
)


def flip_chance(count: np.ndarray | int, ratio: float) -> np.ndarray:
    """The chance that the minor gene has more of `count` beads. A tie counts half."""
    share = Parameters(ratio=ratio).major_share
    return (bdtr(count // 2, count, share) + bdtr((count - 1) // 2, count, share)) / 2


@lru_cache(maxsize=32)
def simulated_flips(ratio: float) -> np.ndarray:
    """How often the major gene is called at the minor's peak, for each of `SIMULATED_COUNTS`."""
    model, size = Parameters(ratio=ratio), (TRIALS // 2, max(SIMULATED_COUNTS))
    flipped = []
    # Either gene is the brighter in half of the draws, because a tie goes to the brighter peak.
    for seed, (major, minor) in enumerate((TRUTH, TRUTH[::-1])):
        beads = draw_reads(major, minor, size[0] * size[1], parameters=model, seed=seed)
        draws = [reads[:n] for n in SIMULATED_COUNTS for reads in beads.values.reshape(size)]
        called = call_histograms(draws, model).position[0].reshape(len(SIMULATED_COUNTS), -1)
        flipped.append(np.abs(called - minor) < np.abs(called - major))
    return np.hstack(flipped).mean(axis=1)


class FlipsLesson(Lesson):
    slug, short_title, title = "flips", "Flips", "Peak flips"
    text = r"""
        Only the number of beads says which peak is which gene. But beads are drawn at random, so
        now and then the minor gene gets more. The genes then trade values: a **flip**. It looks
        like one gene going up and another going down, though neither moved.

        Each of $N$ beads is major with chance $s$. The chance that their number $k$ is
        under half is

        $$P(\text{flip}) = \sum_{2k < N} \binom{N}{k}\, s^k\, (1 - s)^{N - k}$$

        plus half the chance of a tie. The reads of one well cannot prevent a flip, but a
        posterior can admit the doubt: each marginal grows a **second hump**.
    """
    tasks = (
        Task(
            "Press **Find a flip**. Where is the truth?",
            "Under each gene's smaller hump.",
        ),
        Task(
            "How many beads bring the chance under 1%?",
            "47, at 2:1.",
        ),
        Task(
            "Set the ratio to 1:1. Do more beads help?",
            "No. It stays a coin toss, which is why the mix is uneven.",
        ),
    )
    grid = "'a b' 1fr 'a c' 1fr / 1fr 1fr"

    count, ratio = 16, 2.0

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.chances = Plot("The chance of a flip", "Beads", "Flips (%)", CHANCE_KEYS)
        self.beads = BeadPlot("One draw", GENE_DOTS)
        self.marginals = MarginalPlot("Its marginals", (*GENE_KEYS, TRUTH_KEY))
        self.plots = [self.chances, self.beads, self.marginals]
        faint = {"color": theme.NEUTRAL, "alpha": 0.6}
        for ratio in OTHER_RATIOS:
            chance = 100 * flip_chance(COUNTS, ratio)
            self.chances.figure.line(COUNTS, chance, **faint)
            name = {"text": [f"{ratio:g}:1"], "text_font_size": "11px", "text_align": "right"}
            self.chances.figure.text([FEWEST - 1], [chance[0] - 1], **name, color=theme.NEUTRAL)
        purple = theme.METHOD_COLORS["bayes"]
        self._formula = self.chances.layer("line", "x", "y", color=purple, line_width=2)
        self._trials = self.chances.layer("scatter", "x", "y", color=purple, size=8)
        self._here = self.chances.layer("scatter", "x", "y", "color", size=14, fill_alpha=0)
        label = {"x_offset": 10, "y_offset": -8, "text_font_size": "13px"}
        self._label = self.chances.layer("text", "x", "y", "text", "text_color", **label)
        self.chances.frame((-5, MOST + 14), (-1, 60))
        self.chances.listen()

    def controls(self) -> list[Control]:
        help = "Draw again until the minor gene gets more beads than the major"
        return [
            Slider("count", "Beads", "Reads of this colour in the well", FEWEST, MOST, 1),
            Slider("ratio", "Ratio", "Major beads per minor bead", 1, 4, 0.1, "{:g}:1"),
            Button(self.find_flip, "Find a flip", help, primary=True),
            self.new_beads,
        ]

    def point(self, x: float, pressed: bool) -> None:
        self.count = int(np.clip(round(x), FEWEST, MOST))

    def find_flip(self) -> None:
        for seed in range(self.seed + 1, self.seed + 1 + SEARCHED_DRAWS):
            source = self._beads(seed).source
            if np.sum(source == MINOR) > np.sum(source == MAJOR):
                self.seed = seed
                return
        self.state.notices.add(
            f"No flip in {SEARCHED_DRAWS} draws. Try fewer beads or a lower ratio."
        )

    def _beads(self, seed: int) -> Beads:
        return draw_reads(*TRUTH, self.count, parameters=Parameters(ratio=self.ratio), seed=seed)

    def draw(self) -> str:
        chance = float(flip_chance(self.count, self.ratio))
        put(self._formula, x=COUNTS, y=100 * flip_chance(COUNTS, self.ratio))
        put(self._trials, x=SIMULATED_COUNTS, y=100 * simulated_flips(self.ratio))
        here, ink = {"x": self.count, "y": 100 * chance}, theme.ink(self.state.session.dark)
        put(self._here, color=ink, **here)
        put(self._label, text=f"{chance:.1%}", text_color=ink, **here)

        beads = self._beads(self.seed)
        posterior = posterior_of(beads.values, Parameters(ratio=self.ratio), span=SPAN)
        self.beads.show(beads.values, SPAN, color=SOURCE_COLORS[beads.source], size=9, height=4)
        self.marginals.show(posterior, SPAN, TRUTH)
        major, minor, _ = np.bincount(beads.source, minlength=3)
        called_right = posterior.position[0] > posterior.position[1]
        belief = 1 - posterior.flip if called_right else posterior.flip
        verdict = "a flip" if minor > major else "a tie" if minor == major else "no flip"
        return (
            f"This draw has {major} major and {minor} minor beads: {verdict}. "
            f"The posterior gives the true order {belief:.0%}, and the other {1 - belief:.0%}."
        )
