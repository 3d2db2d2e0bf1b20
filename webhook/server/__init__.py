"""HTTPS in, AdmissionReview out. Start at `app.py`."""
