"""The snapshot classifier: its inputs, its network and its saved form."""

import os

# ONNX Runtime reports to its maker from the moment that it is imported, and only this stops all of that.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
