"""The BirdNET installation job and species name search."""
