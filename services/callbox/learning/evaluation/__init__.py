"""Classification metrics and cross-validated quality estimates."""
