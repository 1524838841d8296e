"""The names that a user's messages have brought in, which the rules need to read the next one."""

from dataclasses import dataclass, field
from itertools import chain, pairwise

from threadkeep.language.facts.relations import PEOPLE_AND_PETS
from threadkeep.language.facts.statements import LONGEST_MESSAGE
from threadkeep.language.spelling import plain, tokens
from threadkeep.records import USER, Statement


@dataclass
class Names:
    own: frozenset[str] = frozenset()  # those that the user has had, in lower case
    earlier: "Names | None" = None  # it is read and never changed, so a failed write leaves nothing there
    _people: dict[tuple[str, ...], tuple[str, ...]] = field(default_factory=dict)  # by their first words

    def add(self, said: Statement) -> None:
        if not said.holds:
            return
        if said.sure and (said.subject, said.relation) == (USER, "name") and said.value.casefold() not in self.own:
            self.own |= {said.value.casefold()}
        for name in (said.subject, said.value if said.relation in PEOPLE_AND_PETS else USER):
            if name and name != USER and name not in self._people.get(start := tuple(tokens(plain(name))[:2]), ()):
                self._people[start] = (*self._people.get(start, ()), name)

    def people_in(self, text: str) -> list[str]:
        """The people and pets whom it may name, the longest name first."""
        found = self.earlier.people_in(text) if self.earlier else []
        if self._people and len(text) <= LONGEST_MESSAGE:
            words = tokens(plain(text))
            starts = filter(self._people.__contains__, chain(zip(words, strict=True), pairwise(words)))
            found += [name for start in starts for name in self._people[start]]
        return sorted(dict.fromkeys(found), key=len, reverse=True)
