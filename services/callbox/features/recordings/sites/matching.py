"""Match a recording to a site by its directories, its file name prefix and its device."""

import re
from collections.abc import Iterable
from itertools import accumulate

from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.features.recordings.tables import Site
from callbox.formats.labels import make_label_key

_WORD_END = re.compile(r"[_ .\-]")


def normalize_site_name(name: str) -> str:
    """Return a key that is equal for `North Marsh`, `north_marsh` and `north-marsh`."""
    return make_label_key(re.sub(r"[_\-]", " ", name).replace("\\", "/").strip("/"))


class SiteMatcher:
    def __init__(self, sites: Iterable[Site]) -> None:
        self._sites = {normalize_site_name(name): site for site in sites for name in (site.name, *site.aliases)}

    @classmethod
    def from_project(cls, session: Session, project_id: int) -> "SiteMatcher":
        return cls(session.scalars(select(Site).where(Site.project_id == project_id)))

    def match_site(self, name: str, device: str | None) -> Site | None:
        """Return the only site that matches `name` or `device`, or None if none or several do."""
        if not self._sites:
            return None
        *directories, file_name = name.split("/")
        paths = list(accumulate(directories, "{}/{}".format))[1:]
        if site := self._find_first(reversed(paths)):
            return site
        prefixes = [file_name[: end.start()] for end in _WORD_END.finditer(file_name)]
        name_groups = [
            *([directory] for directory in directories),
            prefixes[::-1],
            [device, device.split()[-1]] if device else [],
        ]
        matches = {site.id: site for names in name_groups if (site := self._find_first(names))}
        return matches.popitem()[1] if len(matches) == 1 else None

    def _find_first(self, names: Iterable[str]) -> Site | None:
        return next(filter(None, (self._sites.get(normalize_site_name(name)) for name in names)), None)
