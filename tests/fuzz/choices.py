"""The random decisions behind a query, recorded as a tree.

Any tree yields a valid, deterministic query, and a smaller tree a simpler one: 0 is always the plainest option, and
a missing decision is 0. So a query is shrunk by shrinking its tree.
"""

from collections import Counter
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Choices:
    label: str
    picks: list = field(default_factory=list)
    children: list = field(default_factory=list)

    def weight(self):
        return sum(map(bool, self.picks)) + sum(self.picks) / 1000 + sum(child.weight() for child in self.children)

    def descendants(self):
        for child in self.children:
            yield child
            yield from child.descendants()

    def simplifications(self):
        """Lighter trees, the boldest first."""
        if not self.weight():
            return
        yield Choices(self.label)
        yield from (node for node in self.descendants() if node.label == self.label)
        for index, child in enumerate(self.children):
            for simpler in child.simplifications():
                yield replace(self, children=[*self.children[:index], simpler, *self.children[index + 1 :]])
        for index, pick in enumerate(self.picks):
            if pick:
                yield replace(self, picks=[*self.picks[:index], 0, *self.picks[index + 1 :]])


class Chooser:
    """Replays `recorded`, or draws from `random` if there is one. `made` records what was chosen."""

    def __init__(self, recorded, random=None):
        self.made = Choices(recorded.label)
        self._recorded = recorded
        self._random = random
        self._branches = Counter()

    def branch(self, label):
        recorded = [child for child in self._recorded.children if child.label == label][self._branches[label] :]
        self._branches[label] += 1
        chooser = Chooser(recorded[0] if recorded else Choices(label), self._random)
        self.made.children.append(chooser.made)
        return chooser

    def below(self, count):
        return self._pick(count, lambda: self._random.randrange(count))

    def chance(self, probability):
        return bool(self._pick(2, lambda: int(self._random.random() < probability)))

    def one_of(self, options):
        return options[self.below(len(options))]

    def weighted(self, weights):
        options = list(weights)
        return options[self._pick(len(options), lambda: self._random.choices(range(len(options)), weights.values())[0])]

    def some_of(self, options, count):
        left = list(options)
        return [left.pop(self.below(len(left))) for _ in range(min(count, len(left)))]

    def _pick(self, count, draw):
        if self._random:
            pick = draw()
        else:
            position = len(self.made.picks)
            pick = self._recorded.picks[position] % count if position < len(self._recorded.picks) else 0
        self.made.picks.append(pick)
        return pick
