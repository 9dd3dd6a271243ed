import os

__version__ = "0.1.0"

# ONNX Runtime's wheels report usage to Microsoft unless this is set before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
