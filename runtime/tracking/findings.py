"""One track's searches on one frame, and their candidates."""

from moetrack.runtime.tracking.candidates import Candidate, Purpose, Search


class Findings:
    def __init__(self) -> None:
        self.searches: list[Search] = []
        self.found: dict[Search, list[Candidate]] = {}
        """The best first. A search that no camera could make is not here."""

    @classmethod
    def of(cls, candidate: Candidate) -> "Findings":
        findings = cls()
        findings.searches, findings.found = [candidate.search], {candidate.search: [candidate]}
        return findings

    def without(self, *purposes: Purpose) -> list[Candidate]:
        return [one for search, own in self.found.items() if search.purpose not in purposes for one in own]

    @property
    def checked(self) -> Candidate | None:
        """The best that the first template alone found at the prediction, if it was tried."""
        checks = (own for search, own in self.found.items() if search.purpose == "follow" and search.first_only)
        return next((own[0] for own in checks if not own[0].search.masked), None)

    @property
    def candidates(self) -> list[Candidate]:
        """Those that could be the target's box. A tile's are too rough, and a scan's are its neighbours."""
        return self.without("tile", "scan")
