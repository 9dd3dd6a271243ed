from tests.features.maps.conftest import any_map_project, brief_training, map_project

__all__ = ["any_map_project", "brief_training", "map_project"]
