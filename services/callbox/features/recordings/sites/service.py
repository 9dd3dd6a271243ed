"""Create, update and delete sites, and assign recordings to them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from statistics import median_low
from typing import Any

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.audio.metadata.clock import parse_zone
from callbox.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from callbox.features.projects.access import get_project, get_row
from callbox.features.projects.change_events import lock_project
from callbox.features.recordings.selection import Selection
from callbox.features.recordings.sites.matching import SiteMatcher, normalize_site_name
from callbox.features.recordings.start_times import update_start_times
from callbox.features.recordings.tables import EXACT_NAME, Recording, Site
from callbox.formats.coordinates import redact_coordinates
from callbox.formats.errors import quote_value
from callbox.formats.labels import clean_label
from callbox.storage.batching import iter_batches

MAX_SITES = 10_000
MAX_ALIASES = 200
_MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class DirectoryLevel:
    """The site names at one directory level of the recordings' names. Level 0 is the file name prefix."""

    level: int
    names: list[str]


class SiteEditor:
    """Edits a project's sites within one transaction, keeping names and aliases unique."""

    def __init__(self, session: Session, *, actor: Actor, project_id: int) -> None:
        lock_project(session, get_project(session, actor=actor, project_id=project_id, role="reviewer"))
        self._session, self._project_id = session, project_id
        self.all = list(session.scalars(select(Site).where(Site.project_id == project_id)))
        self._by_key = {normalize_site_name(name): site for site in self.all for name in (site.name, *site.aliases)}
        self._sites_with_new_zone: list[Site] = []

    def find_by_name(self, name: str) -> Site | None:
        return self._by_key.get(normalize_site_name(name))

    def add_site(self, **fields: Any) -> Site:
        if len(self.all) >= MAX_SITES:
            raise TooLargeError(f"A project can have {MAX_SITES:,} sites at most.", code="too-many-sites")
        site = Site(project_id=self._project_id, name="", aliases=[])
        self.update_site(site, **fields)
        self.all.append(site)
        self._session.add(site)
        return site

    def update_site(self, site: Site, **fields: Any) -> None:
        self._set_names(site, fields.get("name", site.name), fields.get("aliases", site.aliases))
        site.latitude, site.longitude = fields.get("latitude", site.latitude), fields.get("longitude", site.longitude)
        if (site.latitude is None) != (site.longitude is None):
            raise InvalidError("Give both a latitude and a longitude, or neither.", code="coordinates-incomplete")
        if "zone" in fields and (zone := normalize_zone(fields["zone"])) != site.zone:
            site.zone = zone
            self._sites_with_new_zone.append(site)

    def apply_to_recordings(self) -> int:
        """Update start times, and assign matching sites to recordings without one. Return the number assigned."""
        self._session.flush()
        if self._sites_with_new_zone:
            update_start_times(self._session, Recording.site_id.in_([site.id for site in self._sites_with_new_zone]))
        matcher = SiteMatcher(self.all)
        rows = _list_unassigned_recordings(self._session, self._project_id)
        return _assign_sites(
            self._session, {row.id: site.id for row in rows if (site := matcher.match_site(row.name, row.device))}
        )

    def _set_names(self, site: Site, name: str | None, aliases: Sequence[str] | None) -> None:
        names = {normalize_site_name(name or ""): clean_label(name or "")}
        if "" in names:
            raise InvalidError("Give the site a name.", code="name-empty")
        for alias in filter(normalize_site_name, aliases or []):
            names.setdefault(normalize_site_name(alias), clean_label(alias))
        if len(names) > MAX_ALIASES + 1 or max(map(len, names.values())) > _MAX_NAME_LENGTH:
            raise InvalidError(
                f"A site has up to {MAX_ALIASES} other names, of {_MAX_NAME_LENGTH} characters each.",
                code="site-aliases-too-long",
            )
        for key, spelling in names.items():
            if (other := self._by_key.get(key, site)) is not site:
                raise ConflictError(
                    f"{quote_value(spelling)} already stands for the site {quote_value(other.name)}.", code="name-taken"
                )
        for old in (site.name, *site.aliases):
            self._by_key.pop(normalize_site_name(old), None)
        self._by_key |= dict.fromkeys(names, site)
        site.name, *site.aliases = names.values()


def normalize_zone(text: str | None) -> str | None:
    try:
        return str(parse_zone(text)) if text and text.strip() else None
    except ValueError as error:
        raise InvalidError(str(error), code="time-zone-invalid") from error


def list_sites(session: Session, *, actor: Actor, project_id: int) -> list[tuple[Site, int]]:
    """Return each site with its number of recordings."""
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    count_query = select(Recording.site_id, func.count()).where(Recording.project_id == project_id)
    counts = dict(session.execute(count_query.group_by(Recording.site_id)).all())
    sites = session.scalars(select(Site).where(Site.project_id == project_id).order_by(Site.name))
    return [(site, counts.get(site.id, 0)) for site in sites]


def create_site(session: Session, *, actor: Actor, project_id: int, **fields: Any) -> Site:
    sites = SiteEditor(session, actor=actor, project_id=project_id)
    site = sites.add_site(**fields)
    sites.apply_to_recordings()
    return site


def update_site(session: Session, *, actor: Actor, site_id: int, **fields: Any) -> Site:
    site, project = get_row(session, Site, site_id, actor=actor, role="reviewer")
    sites = SiteEditor(session, actor=actor, project_id=project.id)
    sites.update_site(site, **fields)
    sites.apply_to_recordings()
    return site


def delete_site(session: Session, *, actor: Actor, site_id: int) -> None:
    """Remove a site. Its recordings stay, without one, and the queue is no longer limited to it."""
    site, project = get_row(session, Site, site_id, actor=actor, role="reviewer")
    set_recordings_site(session, actor=actor, project_id=project.id, selection=Selection(site_id=site.id), site_id=None)
    session.delete(site)


def set_recordings_site(
    session: Session, *, actor: Actor, project_id: int, selection: Selection, site_id: int | None
) -> int:
    sites = SiteEditor(session, actor=actor, project_id=project_id)
    if site_id is not None and all(site.id != site_id for site in sites.all):
        raise NotFoundError(f"This project has no site with site_id {site_id}.", code="not-found")
    ids = session.scalars(select(Recording.id).where(selection.build_validated_condition(session, project_id)))
    return _assign_sites(session, dict.fromkeys(ids, site_id))


def list_directory_levels(session: Session, *, actor: Actor, project_id: int) -> list[DirectoryLevel]:
    """Return the site names that each directory level would give the recordings without a site."""
    get_project(session, actor=actor, project_id=project_id, role="viewer")
    names: dict[int, set[str]] = defaultdict(set)
    for row in _list_unassigned_recordings(session, project_id):
        for level, name in _split_name_levels(row.name).items():
            names[level].add(name)
    return [DirectoryLevel(level, sorted(map(redact_coordinates, names[level]))) for level in sorted(names)]


def create_sites_from_directories(
    session: Session, *, actor: Actor, project_id: int, level: int, zone: str | None
) -> int:
    """Assign each recording without a site to the site named by its directory at `level`. Return their number."""
    sites = SiteEditor(session, actor=actor, project_id=project_id)
    groups = defaultdict(list)
    for row in _list_unassigned_recordings(session, project_id):
        if name := _split_name_levels(row.name).get(level):
            groups[name].append(row)
    sites_by_recording: dict[int, Site] = {}
    for name, rows in groups.items():
        coordinates = [(row.latitude, row.longitude) for row in rows if row.latitude is not None]
        latitude, longitude = median_low(coordinates) if coordinates else (None, None)
        site = sites.find_by_name(name) or sites.add_site(
            name=_generate_site_name(sites, name), aliases=[name], zone=zone, latitude=latitude, longitude=longitude
        )
        sites_by_recording |= {row.id: site for row in rows}
    session.flush()
    return _assign_sites(session, {id_: site.id for id_, site in sites_by_recording.items()})


def _generate_site_name(sites: SiteEditor, directory_name: str) -> str:
    """Return an unused site name from `directory_name`, without any coordinates in it."""
    name = redact_coordinates(directory_name)
    return next(
        candidate
        for candidate in (f"{name} {number}" if number > 1 else name for number in count(1))
        if not sites.find_by_name(candidate)
    )


def _split_name_levels(name: str) -> dict[int, str]:
    *directories, file_name = name.split("/")
    prefix, *rest = redact_coordinates(file_name).split("_")
    is_named = rest and not (prefix.isdigit() and len(prefix) >= 8)
    return {level: part for level, part in enumerate([prefix if is_named else "", *directories]) if part.strip("_- ")}


def _list_unassigned_recordings(session: Session, project_id: int) -> Sequence[Any]:
    columns = select(Recording.id, EXACT_NAME.label("name"), Recording.device, Recording.latitude, Recording.longitude)
    return session.execute(columns.where(Selection(site_id=0).build_condition(project_id))).all()


def _assign_sites(session: Session, site_ids: dict[int, int | None]) -> int:
    for batch in iter_batches(list(site_ids)):
        session.execute(update(Recording), [{"id": id_, "site_id": site_ids[id_]} for id_ in batch])
        update_start_times(session, Recording.id.in_(batch))
    return len(site_ids)
