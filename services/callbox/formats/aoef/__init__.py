"""AOEF, the JSON format of Whombat and soundevent."""
