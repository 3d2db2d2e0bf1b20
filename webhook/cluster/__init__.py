"""Everything that talks to the API server. Admission itself never does."""
